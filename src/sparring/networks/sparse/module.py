"""The sparse network as torch trains it. `forward.py` serves the same weights."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Ints
from sparring.networks.sparse.embeddings import LEAK, POLICY_WIDTH, VALUE_WIDTH
from sparring.networks.sparse.lookups import CompiledLookups, Lookups, TorchLookups


class SparseNet(nn.Module):
    """Summed feature embeddings, ReLU, and one linear layer that feeds both heads.

    Each feature's embedding is added to its group's, so what is learned about a chariot on one
    square carries over to all the others.
    """

    def __init__(self, encoding: Encoding, width: int, *, compiled: bool) -> None:
        super().__init__()
        self.is_compiled = compiled
        self._lookups: Lookups = CompiledLookups() if compiled else TorchLookups()
        self.encoding = encoding
        groups = torch.from_numpy(encoding.feature_groups.astype(np.int64))
        self._group_of = nn.Buffer(groups, persistent=False)
        self.features = nn.Parameter(0.03 * torch.randn(len(self._group_of), width))
        self.groups = nn.Parameter(0.05 * torch.randn(int(self._group_of.max()) + 1, width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.hidden = nn.Linear(width, VALUE_WIDTH + POLICY_WIDTH)
        self.value = nn.Linear(VALUE_WIDTH, 1)
        self.moves = nn.Parameter(0.01 * torch.randn(encoding.num_move_features, POLICY_WIDTH))

    def forward(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        features = self.encoding.features(observations, counts, moves)
        queries, values = self._heads(self._lookups.sum_rows(self._table(), features))
        return self._lookups.score_moves(self.moves, queries, counts, features.moves), values

    def padded(self, features: Tensor, move_features: Tensor) -> tuple[Tensor, Tensor]:
        """The same in torch's own operations, from features [B, F] and [B, M, 4] that are padded
        with -1. The logits are [B, M]."""
        rows = nn.functional.embedding(features.clamp(min=0), self._table())
        queries, values = self._heads((rows * (features >= 0)[..., None]).sum(dim=1))
        moves = nn.functional.embedding(move_features.clamp(min=0), self.moves).sum(dim=2)
        return (moves * queries[:, None]).sum(dim=2), values

    def _table(self) -> Tensor:
        return self.features + self.groups.index_select(0, self._group_of)

    def _heads(self, summed: Tensor) -> tuple[Tensor, Tensor]:
        """Each position's query, and its value."""
        hidden = self.hidden(torch.relu(summed + self.bias))
        for_value, queries = hidden.split([VALUE_WIDTH, POLICY_WIDTH], dim=1)
        values = torch.tanh(self.value(nn.functional.leaky_relu(for_value, LEAK)))
        return queries, values.squeeze(1)
