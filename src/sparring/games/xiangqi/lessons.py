"""Other people's games as positions to learn from."""

import hashlib
from typing import NamedTuple

import numpy as np

from sparring.arrays import Array
from sparring.games.game import Positions
from sparring.games.xiangqi.records.replay import RESULTS, Record, Replay


class Lesson(NamedTuple):
    """One game's N positions, with M legal moves between them."""

    observations: Array  # [N, observation_size]
    counts: Array  # [N]
    values: Array  # [N], the result for the side to move; NaN if it is not known
    moves: Array  # [M]
    policy: Array  # [M]

    def digest(self) -> bytes:
        """The same for the same game, whatever its file, notation or tags."""
        return hashlib.sha256(self.observations.tobytes() + self.policy.tobytes()).digest()[:16]


def lesson_from(positions: list[Positions], values: Array, policies: list[Array]) -> Lesson:
    return Lesson(
        np.concatenate([position.observations for position in positions]),
        np.concatenate([position.counts for position in positions]),
        np.asarray(values, np.float32),
        np.concatenate([position.moves for position in positions]),
        np.concatenate(policies).astype(np.float16),
    )


def lesson_of(record: Record) -> Lesson:
    """The record must have a move."""
    replay, positions, policies = Replay(record.start_fen), [], []
    for move in record.moves:
        positions.append(replay.now)
        policies.append(replay.now.moves == (action := replay.action_of(move)))
        replay.take(action)
    for_red = dict(zip(RESULTS, (0, 1, -1), strict=True)).get(record.outcome, np.nan)
    players = np.concatenate([position.players for position in positions])
    return lesson_from(positions, for_red * (1.0 - 2 * players), policies)
