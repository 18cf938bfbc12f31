"""Work per CPU-second, added up over turns."""

import time
from collections.abc import Callable
from dataclasses import dataclass

TURNS = 8
"""Each side is measured in turns with its peer, because a shared machine's speed drifts."""


@dataclass
class Meter:
    work: float = 0
    seconds: float = 0

    def time(
        self, job: Callable[[], float], clock: Callable[[], float] = time.process_time
    ) -> None:
        started = clock()
        self.work += job()
        self.seconds += clock() - started

    @property
    def rate(self) -> float:
        return self.work / self.seconds
