"""A growing file of JSON lines, thinned to what a chart can show."""

import contextlib
import json
import threading
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.storage.upgrade import Kind, upgrade

MOST_POINTS = 600
USUAL_STEP, LONG_STEP = 5, 120  # seconds between lines


class History:
    def __init__(self, path: Path, kind: Kind, most: float = MOST_POINTS) -> None:
        self._most = most
        self._path = path
        self._kind = kind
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
                with contextlib.suppress(InputError, ValueError, TypeError, KeyError):
                    self._add(json.loads(line, parse_constant=lambda _: None))
        if (self._count - 1) % self._stride:
            return [*self._kept, self._last]
        return list(self._kept)

    def _add(self, stored: dict[str, Any]) -> None:
        record = upgrade(self._kind, stored | {"previous": self._last}, self._path)
        del record["previous"]
        if record.get("time"):
            record["minutes"] = self._last.get("minutes", 0) + self._seconds_trained(record) / 60
        if self._count % self._stride == 0:
            self._kept.append(record)
        self._last, self._count = record, self._count + 1
        if len(self._kept) > self._most:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def _seconds_trained(self, record: dict[str, Any]) -> float:
        """Since the line before."""
        usual = max(self._step, USUAL_STEP)
        self._step = record["seconds"]
        # Where every version is slow, a long step is no pause.
        paused = self._step > max(LONG_STEP, 3 * usual)
        return 0 if paused else self._step
