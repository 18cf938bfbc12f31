"""How a sweep reports to whoever started it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Audience:
    tell: Callable[[str], None]
    on_progress: Callable[[float], None]  # given the share done; it raises to stop the work
