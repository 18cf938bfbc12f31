"""What a player of a board game sees."""

from dataclasses import dataclass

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
