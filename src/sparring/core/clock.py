"""A time control, and what a player is told of it."""

import re
from typing import NamedTuple

from sparring.errors import InputError, quoted

LEAST_SECONDS, MOST_SECONDS = 0.01, 86_400
NUMBER = r"\s*([0-9]{1,9}\.?[0-9]*|\.[0-9]+)\s*"


class Clock(NamedTuple):
    """In seconds: each side's time for the game, and what it gains with each move."""

    seconds: float
    increment: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:g}+{self.increment:g}"


class TimeLeft(NamedTuple):
    """In seconds."""

    own: float
    opponent: float
    increment: float


def parse_clock(text: str) -> Clock:
    if not (found := re.fullmatch(rf"{NUMBER}(?:\+{NUMBER})?", text)):
        raise InputError(f"a clock is SECONDS+INCREMENT, as in 10+0.1, not {quoted(text)}")
    clock = Clock(float(found[1]), float(found[2] or 0))
    if clock.seconds < LEAST_SECONDS or max(clock) > MOST_SECONDS:
        raise InputError(f"a clock has from {LEAST_SECONDS} to {MOST_SECONDS:,} seconds")
    return clock
