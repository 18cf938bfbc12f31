"""Where a process's time goes, so that a run can say what holds it back."""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Gauge

WINDOW_SECONDS = 10
BUSY, CPU, STARVED = "busy", "cpu", "starved"
HELD, IDLE, PREDICTING = "held", "idle", "predicting"

SHARE = Gauge("sparring_time_share", "Of the last ten seconds.", ["activity"])


class Load:
    def __init__(self, threads: int = 1) -> None:
        """A share is the mean over so many threads."""
        self._threads = threads
        self._lock = threading.Lock()
        # Ends less starts, and how many have not ended: a long wait shows while it lasts.
        self._seconds: dict[str, float] = {}
        self._open = Counter[str]()
        self._readings: deque[tuple[float, dict[str, float]]] = deque()

    @contextlib.contextmanager
    def doing(self, activity: str) -> Iterator[None]:
        self._count(activity, 1)
        try:
            yield
        finally:
            self._count(activity, -1)

    def shares(self) -> dict[str, float]:
        """Each activity's share of the recent past, the cores that the process used, and the
        share of the time it was ready to run for which it had to wait for a core."""
        with self._lock:
            now = time.monotonic()
            totals = {
                activity: (seconds + now * self._open[activity]) / self._threads
                for activity, seconds in self._seconds.items()
            }
        totals |= {CPU: time.process_time(), STARVED: _seconds_waited_for_a_core()}
        self._readings.append((now, totals))
        while len(self._readings) > 2 and now - self._readings[1][0] >= WINDOW_SECONDS:
            self._readings.popleft()
        then, before = self._readings[0]
        if now == then:
            return {}
        shares = {key: max(totals[key] - before.get(key, 0), 0) / (now - then) for key in totals}
        shares[STARVED] /= shares[STARVED] + shares[CPU] or 1
        for activity, share in shares.items():
            SHARE.labels(activity).set(share)
        return shares

    def _count(self, activity: str, change: int) -> None:
        with self._lock:
            self._open[activity] += change
            self._seconds[activity] = self._seconds.get(activity, 0) - change * time.monotonic()


def _seconds_waited_for_a_core() -> float:
    """Linux counts it for each thread; elsewhere it is 0."""
    nanoseconds = 0
    for thread in Path("/proc/self/task").glob("*"):
        with contextlib.suppress(OSError):
            nanoseconds += int((thread / "schedstat").read_bytes().split()[1])
    return nanoseconds / 1e9
