"""The sparse network for inference, without torch."""

import numpy as np

from sparring.alphazero.networks.embeddings import (
    LEAK,
    POLICY_WIDTH,
    VALUE_WIDTH,
    score_moves,
    sum_rows,
)
from sparring.arrays import Actions, Array, Arrays, Floats, Ints, column
from sparring.games.game import Encoding


class SparseForward:
    device = "cpu"

    def __init__(self, encoding: Encoding, width: int, weights: Arrays) -> None:
        def weight(name: str, *shape: int) -> Array:
            return column(weights, name, np.float32, *shape)

        group_of = encoding.feature_groups
        groups = weight("groups", int(group_of.max()) + 1, width)
        hidden = weight("hidden.weight", VALUE_WIDTH + POLICY_WIDTH, width)
        self._encoding = encoding
        self._table = _aligned(weight("features", len(group_of), width) + groups[group_of])
        self._moves = _aligned(weight("moves", encoding.num_move_features, POLICY_WIDTH))
        self._value_weight, self._value_bias = (
            weight("value.weight", 1, VALUE_WIDTH)[0],
            weight("value.bias", 1),
        )
        # relu(x + bias) is max(x, -bias) + bias, and that last term folds into the next layer.
        self._floor = -weight("bias", width)
        self._hidden = np.ascontiguousarray(hidden.T)
        self._hidden_bias = weight("hidden.bias", len(hidden)) - hidden @ self._floor

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        features = self._encoding.features(observations, counts, moves)
        summed = np.empty((len(counts), self._table.shape[1]), np.float32)
        sum_rows(self._table, features.bounds, features.active, summed)
        hidden = np.maximum(summed, self._floor, out=summed) @ self._hidden
        hidden += self._hidden_bias
        for_value, queries = hidden[:, :VALUE_WIDTH], hidden[:, VALUE_WIDTH:].copy()
        values = np.maximum(for_value, LEAK * for_value) @ self._value_weight + self._value_bias
        logits = np.empty(len(moves), np.float32)
        score_moves(self._moves, queries, counts, features.moves, logits)
        return logits, np.tanh(values)


def _aligned(table: Array) -> Array:
    """A copy whose rows begin on cache lines."""
    line = 64
    raw = np.empty(table.nbytes + line, np.uint8)
    start = -raw.ctypes.data % line
    copy = raw[start : start + table.nbytes].view(table.dtype).reshape(table.shape)
    copy[:] = table
    return copy
