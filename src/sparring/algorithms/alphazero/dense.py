"""Packed positions and samples, as the rectangular arrays that people's own code takes."""

from collections.abc import Iterable

import numpy as np

from sparring.algorithms.alphazero.memory import ReplayMemory
from sparring.algorithms.alphazero.origins import origins_in
from sparring.algorithms.alphazero.plugins.actions import dense_cells, policy_size
from sparring.algorithms.alphazero.samples import Samples, samples_in
from sparring.algorithms.alphazero.settings import NetworkShape
from sparring.games.game import Game, Positions
from sparring.kernels.arrays import Array, Arrays, spans

PADDING = -1


def network_inputs(shape: NetworkShape, game: Game, positions: Positions | Samples) -> Arrays:
    """In the order in which its portable module takes them."""
    encoding, counts, moves = game.encoding, positions.counts, positions.moves
    rows, columns = dense_cells(encoding, counts, moves)
    legal = np.zeros((len(counts), policy_size(encoding)), np.bool_)
    legal[rows, columns] = True
    if shape.kind != "sparse":
        return {"planes": _planes(game, positions), "legal": legal}
    found = shape.sparse_inputs(encoding).features(positions.observations, counts, moves)
    return {
        "features": _padded(found.active, np.diff(found.bounds), encoding.most_features),
        "actions": _padded(columns, counts, game.max_moves),
        "move_features": _padded(found.moves, counts, game.max_moves),
        "legal": legal,
    }


def newest_samples(
    shape: NetworkShape, game: Game, segments: Iterable[Arrays], count: int
) -> Arrays:
    """Oldest first."""
    memory = ReplayMemory(game.encoding, count)
    for segment in segments:
        memory.add(samples_in(segment), origins_in(segment))
    samples, origins = memory.newest(len(memory)), memory.newest_origins(len(memory))
    inputs = network_inputs(shape, game, samples)
    policy = np.zeros(inputs["legal"].shape, np.float32)
    policy[dense_cells(game.encoding, samples.counts, samples.moves)] = samples.policy
    return {
        **({} if "planes" in inputs else {"planes": _planes(game, samples)}),
        **inputs,
        "policy": policy,
        "value": samples.values,
        "game": origins.games,
        "ply": origins.plies,
        "plies_left": origins.plies_left,
        "outcome": origins.outcomes.astype(np.float32),
    }


def _planes(game: Game, positions: Positions | Samples) -> Array:
    return game.encoding.planes(positions.observations).astype(np.float32, order="C")


def _padded(packed: Array, counts: Array, width: int) -> Array:
    cells = np.full((len(counts) * width, *packed.shape[1:]), PADDING, np.int32)
    cells[spans(np.arange(len(counts)) * width, counts)] = packed
    return cells.reshape(len(counts), width, *packed.shape[1:])
