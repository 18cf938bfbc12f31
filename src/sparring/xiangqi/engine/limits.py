"""How long a search may think."""

import math
from dataclasses import dataclass

DEFAULT_SIMULATIONS = 800
MAX_DEPTH, MAX_THREADS = 64, 256
FIRST_DEPTH_SIMULATIONS = 50
MOVES_ASSUMED, MOST_OF_A_CLOCK = 30, 0.5
MOST_OVERRUN = 3  # times a move's share of the clock


@dataclass(frozen=True)
class SearchLimits:
    simulations: float = math.inf
    depth: int = MAX_DEPTH
    seconds: float = math.inf
    most_seconds: float = 0  # on a clock: for a move that proves hard
    on_the_clock: bool = False  # time that is not used is kept

    def counts_simulations(self) -> bool:
        return self.simulations < math.inf


def simulations_for_depth(depth: int) -> int:
    """The tree search has no depth, so each ply doubles its simulations."""
    return FIRST_DEPTH_SIMULATIONS << min(max(depth - 1, 0), 30)


def seconds_for_move(left: float, increment: float, moves_to_go: int = 0) -> tuple[float, float]:
    """The usual and the most, of a clock that has so many seconds left."""
    moves = min(moves_to_go or MOVES_ASSUMED, MOVES_ASSUMED)
    share, most = left / moves + 0.8 * increment, left * (0.9 if moves == 1 else MOST_OF_A_CLOCK)
    return min(share, most), min(MOST_OVERRUN * share, most)
