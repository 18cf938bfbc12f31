"""Other people's games as positions to learn from."""

import hashlib
from typing import NamedTuple

import numpy as np

from sparring.games.game import MAX_PATH, ROW, Positions
from sparring.kernels.arrays import Array
from sparring.xiangqi.records.replay import RESULTS, Record, env_at
from sparring.xiangqi.rules.board import NUM_ACTIONS
from sparring.xiangqi.rules.notation import parse_move


class GameSamples(NamedTuple):
    """One game's N positions, with M legal moves between them."""

    observations: Array  # [N, observation_size]
    counts: Array  # [N]
    values: Array  # [N], the result for the side to move; NaN if it is not known
    moves: Array  # [M]
    policy: Array  # [M]

    def digest(self) -> bytes:
        """The same for the same game, whatever its file, notation or tags."""
        return hashlib.sha256(self.observations.tobytes() + self.policy.tobytes()).digest()[:16]


def samples_from(positions: list[Positions], values: Array, policies: list[Array]) -> GameSamples:
    return GameSamples(
        np.concatenate([position.observations for position in positions]),
        np.concatenate([position.counts for position in positions]),
        np.asarray(values, np.float32),
        np.concatenate([position.moves for position in positions]),
        np.concatenate(policies).astype(np.float16),
    )


def samples_of(record: Record) -> GameSamples:
    """The record must have a move."""
    env = env_at(record.start_fen)
    players = (env.setup(0).side + np.arange(len(record.moves))) % 2
    moves = np.array([parse_move(move) for move in record.moves])
    actions = np.where(players, NUM_ACTIONS - 1 - moves, moves).astype(np.uint16)
    positions, policies = [], []
    for start in range(0, len(actions), MAX_PATH):
        path = actions[start : start + MAX_PATH]
        rows, depths = ROW.repeat(len(path)), np.arange(len(path), dtype=np.int32)
        positions.append(seen := env.observe_after(rows, np.tile(path, (len(path), 1)), depths))
        policies.append(seen.moves == path.repeat(seen.counts))
        env.play(rows, path)
    for_red = dict(zip(RESULTS, (0, 1, -1), strict=True)).get(record.outcome, np.nan)
    return samples_from(positions, for_red * (1.0 - 2 * players), policies)
