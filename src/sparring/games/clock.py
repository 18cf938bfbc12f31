"""A time control, and what a player is told of it."""

import re
from typing import NamedTuple

from sparring.errors import InputError, quoted

LEAST_SECONDS, MOST_SECONDS, MOST_MOVES = 0.01, 86_400, 1000
NUMBER = r"[0-9]{1,9}\.?[0-9]*|\.[0-9]+"
CLOCK = re.compile(
    rf"(?:(?P<moves>[0-9]{{1,9}})/)?(?:(?P<minutes>[0-9]{{1,9}}):)?(?P<seconds>{NUMBER})"
    rf"(?:\+(?P<increment>{NUMBER}))?"
)


class Clock(NamedTuple):
    """Each side has `seconds` for each period of `moves`, and gains `increment` with each move."""

    seconds: float
    increment: float = 0.0
    moves: int = 0  # 0 if the whole game is one period

    def __str__(self) -> str:
        period = f"{self.moves}/" if self.moves else ""
        return f"{period}{self.seconds:g}+{self.increment:g}"

    def allowed(self, moves_made: int) -> float:
        """The seconds that a side has been given so far."""
        periods = 1 + moves_made // self.moves if self.moves else 1
        # With the increment alone, the first move has that too.
        return (periods * self.seconds or self.increment) + moves_made * self.increment

    def moves_to_go(self, moves_made: int) -> int:
        """Until the next period, or 0 if there is none."""
        return self.moves - moves_made % self.moves if self.moves else 0


class TimeLeft(NamedTuple):
    """In seconds."""

    own: float
    opponent: float
    increment: float
    moves_to_go: int = 0


def parse_clock(text: str) -> Clock:
    """In cutechess-cli's syntax."""
    found = CLOCK.fullmatch(re.sub(r"\s*([/:+])\s*", r"\1", text.strip()))
    if not found:
        raise InputError(
            f"a clock is SECONDS+INCREMENT, as in 10+0.1, 1:30+1 or 40/60+0.5, not {quoted(text)}"
        )
    seconds = 60 * int(found["minutes"] or 0) + float(found["seconds"])
    increment = float(found["increment"] or 0)
    if (seconds or increment) < LEAST_SECONDS or max(seconds, increment) > MOST_SECONDS:
        raise InputError(f"a clock has from {LEAST_SECONDS} to {MOST_SECONDS:,} seconds")
    if found["moves"] and not 1 <= int(found["moves"]) <= MOST_MOVES:
        raise InputError(f"a clock's period has from 1 to {MOST_MOVES:,} moves")
    return Clock(seconds, increment, int(found["moves"] or 0))
