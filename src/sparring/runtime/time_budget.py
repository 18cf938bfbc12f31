"""Holds side work to a share of the time."""

import math
import threading
import time


class TimeBudget:
    """A token bucket of seconds, which threads may share. It fills at `share` seconds a second,
    and holds at most `burst`."""

    def __init__(self, share: float, burst: float = 0) -> None:
        self._share = share
        self._burst = burst
        self._repaid_at = -math.inf  # when the bucket is no longer overdrawn
        self._lock = threading.Lock()

    def spend(self, seconds: float) -> float:
        """Charge work that has just ended. Returns how long to rest before doing more."""
        with self._lock:
            now = time.monotonic()
            when_full = now - seconds - self._burst / self._share
            self._repaid_at = max(self._repaid_at, when_full) + seconds / self._share
            return max(self._repaid_at - now, 0)
