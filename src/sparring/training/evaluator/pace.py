"""Holds background work to a share of the machine."""

import threading
import time

from sparring.errors import StoppedError
from sparring.runtime.time_budget import TimeBudget

SHORTEST_NAP = 0.05


class DutyCycle:
    """Sleeps in proportion to the wall time worked, which also covers an engine and a GPU."""

    def __init__(self, duty: float, stop: threading.Event) -> None:
        self._budget = TimeBudget(min(duty, 1))
        self._stop = stop
        self._charged = time.monotonic()

    def on_progress(self, _: float = 0) -> None:
        if (nap := self._budget.spend(time.monotonic() - self._charged)) >= SHORTEST_NAP:
            self._stop.wait(nap)
        self._charged = time.monotonic()
        if self._stop.is_set():
            raise StoppedError("the evaluator is stopping")
