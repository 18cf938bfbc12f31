"""Holds background work to a share of the machine."""

import os
import threading
import time

from sparring.errors import StoppedError

SHORTEST_NAP = 0.05


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pace:
    """Sleeps in proportion to the wall time worked, which also covers an engine and a GPU."""

    def __init__(self, duty: float, stop: threading.Event) -> None:
        self._rest = 1 / min(duty, 1) - 1
        self._stop = stop
        self._awake_since = time.monotonic()

    def heed(self, _: float = 0) -> None:
        nap = (time.monotonic() - self._awake_since) * self._rest
        if nap >= SHORTEST_NAP:
            self._stop.wait(nap)
            self._awake_since = time.monotonic()
        if self._stop.is_set():
            raise StoppedError("the evaluator is stopping")
