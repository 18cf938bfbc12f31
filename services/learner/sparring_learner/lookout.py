"""Keeps the learner's lease, and watches the rest of the run, however long a step takes."""

import threading
import time
from collections import deque
from collections.abc import Callable

from sparring.bus import presence
from sparring.bus.client import RunKeys
from sparring.bus.experience import ExperienceStream, Ledger
from sparring.outages import Outages
from sparring.v1.results_pb2 import Rating
from sparring.v1.streams_pb2 import RunSpec

PERIOD, RATE_SECONDS = 0.5, 10


class Lookout:
    def __init__(self, keys: RunKeys, spec: RunSpec, samples: Callable[[], int | None]) -> None:
        self.ledger = Ledger("", 0, 0)  # as last seen with an epoch
        self.replicas: list[str] = []
        self.rating: Rating | None = None
        self.rate = 0.0
        self._keys = keys
        self._spec = spec
        self._samples = samples

    def run(self, stop: threading.Event) -> None:
        stream, outages = ExperienceStream(self._keys), Outages(stop)
        readings: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / PERIOD) + 1)
        while not stop.is_set():
            if (samples := self._samples()) is not None:
                readings.append((time.monotonic(), samples))
                (then, before), (now, after) = readings[0], readings[-1]
                self.rate = (after - before) / max(now - then, PERIOD)
            with outages.endured():
                presence.announce_run(self._keys, self._spec)
                if (ledger := stream.ledger()).epoch:
                    self.ledger = ledger
                self.replicas = [replica.address for replica in presence.live_replicas(self._keys)]
                self.rating = presence.latest_rating(self._keys) or self.rating
            stop.wait(PERIOD)
