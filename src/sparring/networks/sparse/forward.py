"""The sparse network for inference, without torch."""

import numpy as np

from sparring.algorithms.alphazero.settings import Network
from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Arrays, Floats, Ints, aligned, column
from sparring.kernels.compiled import vector_kernel
from sparring.networks.sparse.embeddings import (
    LEAK,
    POLICY_WIDTH,
    VALUE_WIDTH,
    score_moves,
    sum_rows,
)

BLOCK_ROWS = 1024  # at once, so that their sums stay in the cache


class SparseForward:
    device = "cpu"

    def __init__(self, encoding: Encoding, network: Network, weights: Arrays) -> None:
        def weight(name: str, *shape: int) -> Array:
            return column(weights, name, np.float32, *shape)

        encoding = network.sparse_inputs(encoding)
        group_of, width = encoding.feature_groups, network.width
        groups = weight("groups", int(group_of.max()) + 1, width)
        hidden = weight("hidden.weight", VALUE_WIDTH + POLICY_WIDTH, width)
        self._encoding = encoding
        self.table = aligned(weight("features", len(group_of), width) + groups[group_of])
        self.moves = aligned(weight("moves", encoding.num_move_features, POLICY_WIDTH))
        self.value_weight, self.value_bias = (
            weight("value.weight", 1, VALUE_WIDTH)[0],
            weight("value.bias", 1),
        )
        # relu(x + bias) is max(x, -bias) + bias, and that last term folds into the next layer.
        self.floor = -weight("bias", width)
        bias = weight("hidden.bias", len(hidden)) - hidden @ self.floor
        # The query's units go first, where `score_moves` reads them.
        self.hidden = np.ascontiguousarray(np.roll(hidden, POLICY_WIDTH, axis=0).T)
        self.hidden_bias = np.roll(bias, POLICY_WIDTH)

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        features = self._encoding.features(observations, counts, moves)
        hidden = np.empty((len(counts), len(self.hidden_bias)), np.float32)
        block = np.empty((min(len(counts), BLOCK_ROWS), len(self.floor)), np.float32)
        for start in range(0, len(counts), BLOCK_ROWS):
            rows = hidden[start : start + BLOCK_ROWS]
            summed = block[: len(rows)]
            sum_rows(self.table, features.bounds[start:], features.active, summed)
            np.matmul(np.maximum(summed, self.floor, out=summed), self.hidden, out=rows)
        values = np.empty(len(counts), np.float32)
        _finish(hidden, self.hidden_bias, self.value_weight, values)
        logits = np.empty(len(moves), np.float32)
        score_moves(self.moves, hidden, counts, features.moves, logits)
        return logits, np.tanh(values + self.value_bias)


@vector_kernel
def _finish(hidden: Array, bias: Array, value_weight: Array, values: Array) -> None:
    """Add the layer's bias, and apply the value head to the units that follow the query."""
    for position in range(len(hidden)):
        row, value = hidden[position], np.float32(0)
        for unit in range(POLICY_WIDTH + VALUE_WIDTH):
            row[unit] += bias[unit]
        for unit in range(VALUE_WIDTH):
            level = row[POLICY_WIDTH + unit]
            value += value_weight[unit] * (level if level > 0 else np.float32(LEAK) * level)
        values[position] = value
