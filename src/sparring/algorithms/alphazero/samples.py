"""Training samples, as they travel and as they are stored."""

from typing import NamedTuple

import numpy as np

from sparring.algorithms.alphazero.model import check_positions
from sparring.errors import InputError
from sparring.games.game import Game
from sparring.kernels.arrays import Array, Arrays, column, row_sums
from sparring.networks.policies import are_distributions


class Samples(NamedTuple):
    """N positions with M legal moves between them."""

    observations: Array  # [N, observation_size]
    counts: Array  # [N] int32
    values: Array  # [N] float32, for the side to move
    moves: Array  # [M] uint16
    policy: Array  # [M] float16


def samples_in(arrays: Arrays) -> Samples:
    return Samples(*(arrays[name] for name in Samples._fields))


def checked_samples(game: Game, arrays: Arrays, *, check_sums: bool) -> Samples:
    """Samples from outside, or `InputError` with one of a few fixed reasons."""
    rows = check_positions(game, arrays)
    counts = arrays["counts"]
    values = column(arrays, "values", np.float32, rows)
    policy = column(arrays, "policy", np.float16, len(arrays["moves"]))
    if not counts.all():
        raise InputError("a position has no moves")
    if not (np.abs(values) <= 1).all():
        raise InputError("a value target is not between -1 and 1")
    probs = policy.astype(np.float32)
    if not (probs.min() >= 0 and probs.max() <= 1):
        raise InputError("a policy target is not between 0 and 1")
    if check_sums and not are_distributions(row_sums(probs, counts)):
        raise InputError("a policy target does not sum to 1")
    return Samples(arrays["observations"], counts, values, arrays["moves"], policy)
