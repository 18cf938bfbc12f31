"""How long work reports to its caller."""

from collections.abc import Callable
from typing import TypeAlias

ProgressCallback: TypeAlias = Callable[[float], None]
"""Called often with the share of the work that is done. It may sleep, or raise to cancel."""


def ignore_progress(_: float) -> None:
    pass
