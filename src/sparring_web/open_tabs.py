"""The page's open tabs, which the server tells how a run ended before it exits."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from pydantic import Field

from sparring.config.section import Section
from sparring_web.names import shell_word

WAIT_SECONDS = 10  # for a page's next poll, which is due after two


class TabRequest(Section):
    id: str = Field(max_length=40)


class WatchReply(TypedDict):
    closing: bool
    command: str  # serves these folders again


class OpenTabs:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._command = " ".join(["sparring ui", *map(shell_word, folders)])
        self._deadlines: dict[str, float] = {}  # by id; after it, a tab is taken to be gone
        self._changed = threading.Condition()
        self.closing = False

    def watch(self, request: TabRequest) -> WatchReply:
        """A page asks before each refresh. If the server is closing, that refresh is its last."""
        with self._changed:
            now = time.monotonic()
            self._deadlines = {tab: end for tab, end in self._deadlines.items() if end > now}
            self._deadlines[request.id] = now + WAIT_SECONDS
            return {"closing": self.closing, "command": self._command}

    def leave(self, request: TabRequest) -> None:
        with self._changed:
            self._deadlines.pop(request.id, None)
            self._changed.notify_all()

    def close(self) -> None:
        """Returns at once if no page is open."""
        with self._changed:
            self.closing, limit = True, time.monotonic() + 2 * WAIT_SECONDS
            while (left := min(self._last_deadline(), limit) - time.monotonic()) > 0:
                self._changed.wait(left)

    def _last_deadline(self) -> float:
        return max(self._deadlines.values(), default=0)
