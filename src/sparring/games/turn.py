"""What a player of a board game sees, and what one that searches makes of it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from sparring.games.clock import TimeLeft
from sparring.games.game import BatchedEnv, Positions
from sparring.kernels.arrays import Ints


@dataclass(frozen=True)
class Turn:
    """The B games in which a player is to move."""

    env: BatchedEnv
    rows: Ints  # [B]
    positions: Positions
    time_left: TimeLeft | None = None  # on a clock there is only one game


class Appraisal(NamedTuple):
    value: float  # for the side to move, from -1 to 1
    line: tuple[int, ...]  # the best action, and the play that is expected after it


@runtime_checkable
class Appraiser(Protocol):
    games_at_once: int  # that it gains from being given together

    def appraise(self, turn: Turn) -> list[Appraisal]: ...
