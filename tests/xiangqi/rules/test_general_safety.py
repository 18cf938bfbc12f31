import numpy as np
import pytest

from sparring.kernels.arrays import offsets
from sparring.xiangqi.rules import general_safety as safety
from sparring.xiangqi.rules.board import CANNON, CHARIOT, HORSE, find_general
from sparring.xiangqi.rules.encoding import NUM_FEATURES
from sparring.xiangqi.rules.game import Xiangqi
from sparring.xiangqi.rules.moves import in_check
from sparring.xiangqi.rules.notation import parse_fen
from tests.builders import random_env

GAME = Xiangqi()
ENCODING = GAME.encoding.with_extra_features()
NO_MOVES = np.zeros(1, np.int32), np.zeros(0, np.uint16)


def described(board):
    """By family: each of its features, as its indices."""
    observation = np.append(board[:90], [0, 0]).astype(np.int8)[None]
    active = np.sort(ENCODING.features(observation, *NO_MOVES).active.astype(int) - NUM_FEATURES)
    families = {
        "checks": (safety.CHECKS, (2, 8, 4)),
        "lines": (safety.LINES, (2, 3, 2, 4, 8)),
        "palace": (safety.PALACE, (2, 9, 8, 2)),
    }
    return {
        name: [np.unravel_index(i, shape) for i in active - first if 0 <= i < np.prod(shape)]
        for name, (first, shape) in families.items()
    }


@pytest.fixture(scope="module")
def positions():
    env, rows = random_env(GAME, 400, 50)
    return env.observe(rows)


@pytest.mark.parametrize(
    ("fen", "checks", "steps", "lines"),
    [
        ("3k5/9/9/9/9/9/9/9/R8/4K4 w", 0b100, 2, []),
        ("3k5/9/9/9/1N7/9/9/9/9/4K4 w", 0b001, 2, []),
        ("3k5/2r6/9/9/1N7/9/9/9/9/4K4 w", 0b000, 2, []),  # the chariot guards c7
        ("3aka3/9/4b4/9/9/9/9/1C7/9/3K5 w", 0b010, 1, []),
        ("3aka3/9/9/9/9/9/9/4C4/9/3K5 w", 0b000, 1, [(0, 0, 1, 0, 0)]),
        ("4k4/9/4n4/9/9/9/9/9/9/4K4 w", 0b000, 3, [(0, 2, 1, 1, HORSE), (1, 2, 1, 1, 0)]),
    ],
)
def test_known_patterns(fen, checks, steps, lines):
    found = described(parse_fen(fen).board)
    assert (found["checks"][0], found["lines"]) == ((0, checks, steps), lines)


def test_the_other_side_is_seen_the_same_way(positions):
    for board in positions.observations[:100]:
        turned = described(-board[89::-1])
        for name, features in described(board).items():
            assert features == sorted((1 - side, *rest) for side, *rest in turned[name])


def test_a_safe_check_is_nearly_always_a_legal_move_that_checks(positions):
    """Pins are the exception."""
    claims, moves_of = [], np.split(positions.moves, offsets(positions.counts)[1:-1])
    for board, moves in zip(positions.observations[:, :90], moves_of, strict=True):
        if in_check(board, find_general(board, 1)):
            continue
        checking = set()
        for source, target in (divmod(move, 90) for move in moves.tolist()):
            after = board.copy()
            after[source], after[target] = 0, board[source]
            if in_check(turned := -after[::-1].copy(), find_general(turned, 1)):
                checking.add(board[source])
        bits = described(board)["checks"][0][1]
        claims += [k in checking for k in (HORSE, CANNON, CHARIOT) if bits >> (k - HORSE) & 1]
    assert len(claims) > 100
    assert np.mean(claims) > 0.97
