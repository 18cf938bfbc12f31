"""Keeps `Analyze` from crowding out self-play, with which it shares one interpreter."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from sparring.errors import StoppedError
from sparring.runtime.time_budget import TimeBudget

SHARE = 0.05  # of a core, for all analyses together
BURST_SECONDS = 0.5  # so that somebody who plays a move now and then does not wait
IDLE_SECONDS = 2  # after the last Predict, analyses run freely
POLL_SECONDS = 0.1


class AnalysisThrottle:
    def __init__(self) -> None:
        self._budget = TimeBudget(SHARE, BURST_SECONDS)
        self._last_predict = -math.inf

    def note_predict(self) -> None:
        self._last_predict = time.monotonic()

    @contextlib.contextmanager
    def throttled(self, is_wanted: Callable[[], bool]) -> Iterator[Callable[[], None]]:
        """Gives a function for one analysis to call often. It sleeps off the CPU time that the
        thread has used since the last call, and raises once the answer is not wanted."""
        charged = time.thread_time()

        def pause() -> None:
            nonlocal charged
            used, charged = time.thread_time() - charged, time.thread_time()
            until = time.monotonic() + (self._budget.spend(used) if self._is_contended() else 0)
            while is_wanted():
                if (rest := until - time.monotonic()) <= 0 or not self._is_contended():
                    return
                time.sleep(min(rest, POLL_SECONDS))
            raise StoppedError("the client has gone")

        try:
            yield pause
        finally:
            pause()

    def _is_contended(self) -> bool:
        return time.monotonic() < self._last_predict + IDLE_SECONDS
