"""Random moves, for openings and for the weakest opponent."""

import numpy as np

from sparring.core.arrays import Actions, Array, offsets
from sparring.games.game import Positions


def random_moves(positions: Positions, rng: np.random.Generator) -> Actions:
    """One legal move of each position, uniformly."""
    chosen: Array = offsets(positions.counts)[:-1] + rng.integers(positions.counts)
    return positions.moves[chosen]
