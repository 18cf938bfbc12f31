"""Plug-ins see a policy as a row of A actions; the rest of AlphaZero packs only the legal moves."""

import numpy as np

from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Ints


def policy_size(encoding: Encoding) -> int:
    return int(encoding.policy_slots.max()) + 1


def dense_cells(encoding: Encoding, counts: Ints, moves: Actions) -> tuple[Array, Array]:
    """The row and the column of each packed move in a [B, A] array."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, encoding.policy_slots.take(moves).astype(np.int64)
