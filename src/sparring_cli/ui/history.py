"""A growing file of JSON lines, thinned to what a chart can show."""

import contextlib
import json
import threading
from pathlib import Path
from typing import Any

MOST_POINTS = 600
LONGEST_GAP = 120  # seconds; a longer one was not spent training


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._kept: list[dict[str, Any]] = []
        self._last: dict[str, Any] = {}
        self._first, self._offset, self._count, self._stride = b"", 0, 0, 1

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
        if now := record.get("time"):
            gap = now - self._last.get("time", now)
            record["minutes"] = self._last.get("minutes", 0) + gap * (0 < gap < LONGEST_GAP) / 60
        if self._count % self._stride == 0:
            self._kept.append(record)
        self._last, self._count = record, self._count + 1
        if len(self._kept) > MOST_POINTS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
