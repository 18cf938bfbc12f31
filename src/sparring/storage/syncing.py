"""Sends appended files to the disk from a thread of its own.

A sync takes milliseconds, which is longer than a batch of quick games or a fast server's reply.
"""

import contextlib
import os
import threading
from pathlib import Path

from sparring.storage.files import sync

GATHERING_SECONDS = 0.2


class _Backlog:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._paths: set[Path] = set()
        self._has_thread = False

    def add(self, path: Path) -> None:
        with self._lock:
            self._paths.add(path)
            if not self._has_thread:
                # No daemon, so that the program does not exit before the disk has everything.
                threading.Thread(target=self._work_off, name="sync", daemon=False).start()
                self._has_thread = True

    def _work_off(self) -> None:
        while paths := self._take():
            folders = {path.parent for path in paths}  # which hold a new file's name
            for path in (*paths, *folders):
                with contextlib.suppress(OSError):  # it may be gone; a bad disk fails the writer
                    sync(path)
            threading.main_thread().join(GATHERING_SECONDS)  # a pause that never delays the exit

    def _take(self) -> set[Path]:
        with self._lock:
            paths, self._paths = self._paths, set()
            self._has_thread = bool(paths)
        return paths


_BACKLOG = _Backlog()
os.register_at_fork(after_in_child=_BACKLOG.clear)  # a child has none of the threads


def sync_soon(path: Path) -> None:
    """Returns at once. All that is written during a sync, or just after it, shares the next."""
    _BACKLOG.add(path)
