"""Every few seconds, tells the trainer how self-play keeps up, and the replicas what it wants."""

import time
from statistics import fmean

from sparring.algorithms.trainer import Steerable, Supply
from sparring.runtime.bus.presence import announce_effort
from sparring.runtime.load import BUSY, HELD
from sparring.training.learner.monitor import RunMonitor

PERIOD = 5.0


class Steering:
    def __init__(self, trainer: Steerable, monitor: RunMonitor, lanes: int) -> None:
        self._trainer, self._monitor, self._lanes = trainer, monitor, lanes
        self._due = 0.0

    def step(self) -> None:
        if time.monotonic() < self._due:
            return
        snapshot = self._monitor.snapshot
        held = [replica.load.get(HELD, 0) for replica in snapshot.selfplay if replica.load]
        if self._due and held and not (snapshot.outage or snapshot.redis_full):
            busy = snapshot.learner.get(BUSY, 0)
            self._trainer.steer(Supply(len(snapshot.selfplay), self._lanes, busy, fmean(held)))
        announce_effort(self._monitor.lease.run, self._trainer.effort())
        self._due = time.monotonic() + PERIOD
