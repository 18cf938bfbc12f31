"""Keeps the learner's lease, and watches the rest of the run, however long a step takes."""

import dataclasses
import threading
import time
from collections import deque
from collections.abc import Callable

from sparring.runtime.bus import presence
from sparring.runtime.bus.experience import ExperienceStream, StreamCounts
from sparring.runtime.load import Load
from sparring.runtime.outages import Outages
from sparring.training.learner.bottleneck import RunSnapshot
from sparring.v1.results_pb2 import Rating

PERIOD, RATE_SECONDS = 0.5, 10


class RunMonitor:
    def __init__(self, lease: presence.Lease, samples: Callable[[], int | None]) -> None:
        self.lease = lease
        self.load = Load()
        self.ledger = StreamCounts("", 0, 0)  # as last seen with an epoch
        # By epoch, since a new stream may be seen here before the learner has counted its loss.
        self.written: dict[str, int] = {}
        self.snapshot = RunSnapshot()
        self.rating: Rating | None = None
        self.rate = 0.0
        self._samples = samples

    def flow(self) -> dict[str, float]:
        return {
            "samples_per_second": round(self.rate, 1),
            "backlog": max(self.ledger.written - self.ledger.read, 0),
            "replicas": len(self.snapshot.selfplay),
        }

    def run(self, stop: threading.Event) -> None:
        outages = Outages(stop)
        readings: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / PERIOD) + 1)
        while not stop.is_set():
            if (samples := self._samples()) is not None:
                readings.append((time.monotonic(), samples))
                (then, before), (now, after) = readings[0], readings[-1]
                self.rate = (after - before) / max(now - then, PERIOD)
            with outages.endured():
                self.observe()
            if outages.cause:
                self.snapshot = dataclasses.replace(self.snapshot, outage=outages.cause)
            stop.wait(PERIOD)

    def observe(self) -> None:
        self.lease.renew()
        keys = self.lease.run
        stream = ExperienceStream(keys)
        ledger = stream.ledger()
        if ledger.epoch:
            self.written[ledger.epoch] = ledger.written
            self.ledger = ledger
        self.snapshot = RunSnapshot(
            redis_full=stream.is_full(),
            learner=self.load.shares(),
            selfplay=presence.live_replicas(keys, presence.SELFPLAY),
            inference=presence.live_replicas(keys, presence.INFERENCE),
        )
        self.rating = presence.latest_rating(keys) or self.rating
