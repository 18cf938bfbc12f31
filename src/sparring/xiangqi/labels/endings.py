"""Random endings to begin games from. Play from the start reaches too few to learn them."""

import numpy as np

from sparring.games.game import BatchedEnv
from sparring.kernels.arrays import Array, Ints
from sparring.xiangqi.rules.board import (
    ADVISOR,
    CANNON,
    CHARIOT,
    ELEPHANT,
    GENERAL,
    HORSE,
    SOLDIER,
    SQUARES,
    find_general,
)
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.moves import in_check
from sparring.xiangqi.rules.notation import HOMES, Setup

ATTACKERS = np.repeat([SOLDIER, HORSE, CANNON, CHARIOT], [3, 2, 2, 2])
# How likely each side is to have 0, 1, 2, 3 or 4 of them.
STRONGER, WEAKER = [0, 0.35, 0.35, 0.2, 0.1], [0.5, 0.25, 0.17, 0.08, 0]
PLACES = {kind: sorted(HOMES.get(kind, range(SQUARES))) for kind in range(SOLDIER, GENERAL + 1)}


def set_up_endings(env: BatchedEnv, rows: Ints, rng: np.random.Generator) -> None:
    assert isinstance(env, XiangqiEnv)
    for index in range(len(rows)):
        env.place(rows[index : index + 1], Setup(_random_ending(rng), 0, 0))


def _random_ending(rng: np.random.Generator) -> Array:
    """Red moves, and neither side is in check."""
    while True:
        board = np.zeros(SQUARES, np.int8)
        for odds in rng.permutation([STRONGER, WEAKER]):
            _add_army(board, odds, rng)
            board = -board[::-1].copy()
        if _is_calm(board) and _is_calm(-board[::-1].copy()):
            return board


def _add_army(board: Array, odds: Array, rng: np.random.Generator) -> None:
    attackers = rng.permutation(ATTACKERS)[: odds.cumsum().searchsorted(rng.random())]
    advisors, elephants = rng.integers(3, size=2)
    kinds = [GENERAL, *[ADVISOR] * advisors, *[ELEPHANT] * elephants, *attackers.tolist()]
    for kind, draw in zip(kinds, rng.random(len(kinds)).tolist(), strict=True):
        square = PLACES[kind][int(draw * len(PLACES[kind]))]
        board[square] = board[square] or kind


def _is_calm(board: Array) -> bool:
    general = find_general(board, 1)
    return general >= 0 and not in_check(board, general)
