"""How a sweep reports to whoever started it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Callbacks:
    on_message: Callable[[str], None]
    on_progress: Callable[[float], None]  # given the fraction done; raises to cancel the work
