"""A growing file of JSON lines, thinned to what a chart can show."""

import contextlib
import json
import threading
from pathlib import Path
from typing import Any

MOST_POINTS = 600
USUAL_STEP, LONG_STEP = 5, 120  # seconds between lines


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._kept: list[dict[str, Any]] = []
        self._last: dict[str, Any] = {}
        self._first, self._offset, self._count, self._stride = b"", 0, 0, 1
        self._step: float = USUAL_STEP

    def lines(self) -> list[dict[str, Any]]:
        """Evenly spread, the newest among them. Those with a `time` get their `minutes` of work."""
        with self._lock, contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            if not file.readline().startswith(self._first):  # another run has taken the folder
                self._start()
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._first, self._offset = self._first or line, self._offset + len(line)
                with contextlib.suppress(ValueError, TypeError, AttributeError):
                    self._add(json.loads(line, parse_constant=lambda _: None))
        return self._kept + [self._last] * bool((self._count - 1) % self._stride)

    def _add(self, record: dict[str, Any]) -> None:
        if record.get("time"):
            record["minutes"] = self._last.get("minutes", 0) + self._seconds_trained(record) / 60
        if self._count % self._stride == 0:
            self._kept.append(record)
        self._last, self._count = record, self._count + 1
        if len(self._kept) > MOST_POINTS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def _seconds_trained(self, record: dict[str, Any]) -> float:
        """Since the line before."""
        usual = max(self._step, USUAL_STEP)
        if (step := record.get("seconds")) is not None:
            # Where every version is slow, a long step is no pause.
            paused = step > max(LONG_STEP, 3 * usual)
        else:
            # An earlier release wrote only the clock. A learner that has just started has no
            # throughput yet, so such a line may follow a stop, and counts as one usual step.
            step = max(record["time"] - self._last.get("time", record["time"]), 0)
            if paused := step > LONG_STEP:
                step = usual
            elif record.get("samples_per_second") == 0:
                step = min(step, usual)
        self._step = step
        return 0 if paused else float(step)
