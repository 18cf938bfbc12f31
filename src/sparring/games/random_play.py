"""Moves that are chosen with no thought, as for openings and the weakest opponent."""

import numpy as np

from sparring.games.game import Positions
from sparring.kernels.arrays import Actions, Array, offsets


def random_moves(positions: Positions, rng: np.random.Generator) -> Actions:
    """One legal move of each position, uniformly."""
    return nth_moves(positions, rng.integers(positions.counts))


def nth_moves(positions: Positions, places: Array) -> Actions:
    """The legal move at that place in each position's list."""
    chosen: Array = offsets(positions.counts)[:-1] + places
    return positions.moves[chosen]
