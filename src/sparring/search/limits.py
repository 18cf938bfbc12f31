"""How long a search may think."""

import math
from dataclasses import dataclass

DEFAULT_SIMULATIONS = 800
MOVES_ASSUMED, MOST_OF_A_CLOCK = 30, 0.5


@dataclass(frozen=True)
class SearchLimits:
    simulations: float = math.inf
    seconds: float = math.inf
    on_the_clock: bool = False  # time that is not used is kept


def seconds_for_move(left: float, increment: float, moves_to_go: int = 0) -> float:
    """Of a clock that has so many seconds left."""
    moves = min(moves_to_go or MOVES_ASSUMED, MOVES_ASSUMED)
    return min(left / moves + 0.8 * increment, left * (0.9 if moves == 1 else MOST_OF_A_CLOCK))
