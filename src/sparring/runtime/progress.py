"""How long work reports to its caller."""

from collections.abc import Callable
from typing import TypeAlias

ProgressCallback: TypeAlias = Callable[[float], None]
"""Called often with the share of the work that is done. It may sleep, or raise to cancel."""


def ignore_progress(_: float) -> None:
    pass


class SharedProgress:
    """Lets a player, which does not know how far the work is, report in the middle of a move."""

    def __init__(self, on_progress: ProgressCallback) -> None:
        self.raised: Exception | None = None  # by the callback, which is how it cancels the work
        self._on_progress = on_progress
        self._share = 0.0

    def note(self, share: float) -> None:
        self._share = share
        self.repeat()

    def repeat(self) -> None:
        try:
            self._on_progress(self._share)
        except Exception as error:
            self.raised = error
            raise
