"""The open pages, so that the server can tell them how a run ended before it exits."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from sparring.config.section import Section
from sparring_web.names import shell_word

WAIT_SECONDS = 10  # for a page's next poll, which is due after two


class Watcher(Section):
    id: str = Field(max_length=40)


class Watchers:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._command = " ".join(["sparring ui", *map(shell_word, folders)])
        self._due: dict[str, float] = {}  # when each is given up
        self._changed = threading.Condition()
        self.closing = False

    def watch(self, asked: Watcher) -> dict[str, Any]:
        """A page asks before each refresh. If the server is closing, that refresh is its last.

        The command is the one that serves these folders again.
        """
        with self._changed:
            now = time.monotonic()
            self._due = {name: due for name, due in self._due.items() if due > now}
            self._due[asked.id] = now + WAIT_SECONDS
            return {"closing": self.closing, "command": self._command}

    def leave(self, asked: Watcher) -> dict[str, Any]:
        with self._changed:
            self._due.pop(asked.id, None)
            self._changed.notify_all()
        return {}

    def close(self) -> None:
        """Returns at once if no page is open."""
        with self._changed:
            self.closing, limit = True, time.monotonic() + 2 * WAIT_SECONDS
            while (left := min(max(self._due.values(), default=0), limit) - time.monotonic()) > 0:
                self._changed.wait(left)
