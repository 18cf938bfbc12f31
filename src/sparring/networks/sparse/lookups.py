"""The sparse network's two table look-ups for autograd: in plain torch, which runs on any device,
and compiled, which is five times as fast on a CPU."""

from typing import Any, Protocol

import torch
from torch import Tensor, nn

from sparring.games.game import Features
from sparring.kernels.arrays import Array, Ints
from sparring.networks.sparse import embeddings
from sparring.networks.transfers import sent


class Lookups(Protocol):
    def sum_rows(self, table: Tensor, features: Features) -> Tensor:
        """[B, width], the sum of each position's rows."""

    def score_moves(self, table: Tensor, queries: Tensor, counts: Ints, moves: Array) -> Tensor:
        """[M], each position's query dotted with the sum of each of its moves' rows."""


class TorchLookups:
    def sum_rows(self, table: Tensor, features: Features) -> Tensor:
        active, bounds = sent(features.active, table.device), sent(features.bounds, table.device)
        return nn.functional.embedding_bag(active.long(), table, bounds[:-1], mode="sum")

    def score_moves(self, table: Tensor, queries: Tensor, counts: Ints, moves: Array) -> Tensor:
        keys = nn.functional.embedding_bag(sent(moves, table.device).long(), table, mode="sum")
        repeats = sent(counts, table.device)
        return (keys * queries.repeat_interleave(repeats, 0, output_size=len(moves))).sum(dim=1)


class CompiledLookups:
    def sum_rows(self, table: Tensor, features: Features) -> Tensor:
        return _SumRows.apply(table, features)  # type: ignore[no-untyped-call,no-any-return]

    def score_moves(self, table: Tensor, queries: Tensor, counts: Ints, moves: Array) -> Tensor:
        return _ScoreMoves.apply(table, queries, counts, moves)  # type: ignore[no-untyped-call,no-any-return]


def _numpy(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, features: Features) -> Tensor:
        ctx.features, ctx.shape = features, table.shape
        out = torch.empty(len(features.bounds) - 1, table.shape[1])
        embeddings.sum_rows(_numpy(table), features.bounds, features.active, out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        table = torch.zeros(ctx.shape)
        bounds, active = ctx.features.bounds, ctx.features.active
        embeddings.sum_rows_gradient(_numpy(gradient), bounds, active, table.numpy())
        return table, None


class _ScoreMoves(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, queries: Tensor, counts: Ints, moves: Array) -> Tensor:
        ctx.inputs = (_numpy(table), _numpy(queries), counts, moves)
        out = torch.empty(len(moves))
        embeddings.score_moves(_numpy(table), ctx.inputs[1], counts, moves, out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        table, queries = torch.zeros(ctx.inputs[0].shape), torch.zeros(ctx.inputs[1].shape)
        embeddings.score_moves_gradient(
            ctx.inputs, _numpy(gradient), table.numpy(), queries.numpy()
        )
        return table, queries, None, None
