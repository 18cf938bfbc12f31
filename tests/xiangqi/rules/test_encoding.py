import numpy as np

from sparring.kernels.arrays import offsets
from sparring.xiangqi.rules import attacks
from sparring.xiangqi.rules.board import CANNON, GENERAL
from sparring.xiangqi.rules.game import Xiangqi
from sparring.xiangqi.rules.notation import Setup, format_fen
from tests.builders import random_env

GAME = Xiangqi()


def test_every_legal_move_has_a_policy_slot_of_its_own():
    env, rows = random_env(GAME, 2000, 60)
    moves = np.unique(env.observe(rows).moves)
    assert len(moves) > 1500
    assert len(np.unique(GAME.encoding.policy_slots[moves])) == len(moves)


def test_a_mirrored_position_has_the_mirrored_moves():
    env, rows = random_env(GAME, 50, 30)
    now, other = env.observe(rows), GAME.env(1)
    boards, moves = GAME.encoding.mirrored(now.observations, now.moves)
    for board, mirrored in zip(boards, np.split(moves, offsets(now.counts)[1:-1]), strict=True):
        other.set_up(0, format_fen(Setup(board[:90], 0)), [])
        assert sorted(other.observe(rows[:1] * 0).moves) == sorted(mirrored)


def test_the_attack_map_covers_every_capture_and_no_cannon_slide():
    env, rows = random_env(GAME, 200, 40)
    now, seen, captures = env.observe(rows), attacks.new_attack_map(), 0
    for board, moves in zip(
        now.observations, np.split(now.moves, offsets(now.counts)[1:-1]), strict=True
    ):
        attacks.map_attacks(board, seen)
        for source, target in (divmod(move, 90) for move in moves.tolist()):
            kind = board[source]
            if board[target] or kind != CANNON:
                assert 0 < seen["cheapest"][attacks.OWN, target] <= kind
                captures += board[target] != 0
        waiting = np.flatnonzero(board[:90] == -GENERAL)[0]
        assert seen["cheapest"][attacks.OWN, waiting] == 0
    assert captures > 300


def test_boards_that_no_game_could_reach_still_give_indices_within_the_tables():
    rng, encoding = np.random.default_rng(0), GAME.encoding.with_extra_features(endings=True)
    boards = rng.integers(-7, 8, (3000, 92), dtype=np.int8)
    boards[:1000] *= rng.random((1000, 92)) < 0.2
    boards[-15:, :90] = np.arange(-7, 8)[:, None]
    boards[-1500:, 4], boards[-1500:, 85] = GENERAL, -GENERAL
    counts = rng.integers(129, size=3000, dtype=np.int32)
    moves = rng.integers(8100, size=counts.sum(), dtype=np.uint16)
    assert encoding.accepts(boards)
    features = encoding.features(boards, counts, moves)
    assert features.active.max() < len(encoding.feature_groups)
    assert features.moves.max() < encoding.num_move_features
    boards[5, 5] = -128
    assert not encoding.accepts(boards)
