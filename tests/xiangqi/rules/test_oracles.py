"""The compiled rules beside three programs written by other people."""

import re
from collections import Counter

import cchess
import numpy as np
import pyffish
import pyspiel

from sparring.games.random_play import random_moves
from sparring.xiangqi.rules.game import Xiangqi
from sparring.xiangqi.rules.notation import format_fen
from tests.known import sized

GAME = Xiangqi()
ROW = np.zeros(1, np.int32)


def random_positions(seed, plies=300):
    """An endless series of (tables, position, ply, last action) from random games."""
    rng, env = np.random.default_rng(seed), GAME.env(1)
    while True:
        env.reset(ROW)
        action = None
        for ply in range(plies):
            now = env.observe(ROW)
            yield env, now, ply, action
            if not now.counts[0]:
                break
            action = random_moves(now, rng)
            env.play(ROW, action)


def as_pyspiel(actions, player):
    """Its squares count from Black's back rank, and are not turned for the mover."""
    squares = np.array(np.divmod(actions.astype(int), 90))
    ranks, files = np.divmod(89 - squares if player else squares, 9)
    source, target = (9 - ranks) * 9 + files
    return (source * 90 + target).tolist()


def test_legal_moves_equal_pyspiel_on_random_positions():
    oracle, mates = pyspiel.load_game("xiangqi"), 0
    for _, (_, now, ply, action) in zip(range(sized(100_000)), random_positions(1), strict=False):
        if ply == 0:
            state = oracle.new_initial_state()
        else:
            state.apply_action(as_pyspiel(action, 1 - now.players[0])[0])
        assert sorted(as_pyspiel(now.moves, now.players[0])) == state.legal_actions(), str(state)
        mates += not now.counts[0]
    assert mates > sized(50)


def test_legal_moves_equal_cchess():
    for count, (env, now, _, _) in zip(range(sized(11_000)), random_positions(2), strict=False):
        if count % 11:
            continue
        fen = format_fen(env.setup(0))
        board = cchess.ChessBoard(fen)
        theirs = [move for move in board.create_moves() if not board.is_checked_move(*move)]
        ours = [env.move_text(0, move) for move in now.moves.tolist()]
        assert sorted(ours) == sorted(cchess.pos2iccs(*move) for move in theirs), fen


def backwards(action):
    return action % 90 * 90 + action // 90


def cycles(env, now, rng, tries):
    """Lines of four plies that both sides take back, with how we judge the third repetition.

    Half begin inside the cycle and half one ply earlier, which must not matter.
    """
    rows = np.zeros(tries, np.int32)
    paths = np.zeros((tries, 9), np.uint16)
    paths[:, 0] = rng.choice(now.moves, tries)
    lead = int(rng.integers(2))
    for depth in range(1, 4 + lead):
        ahead = env.observe_after(rows[: len(paths)], paths, np.full(len(paths), depth, np.int32))
        alive = np.flatnonzero(ahead.counts)
        paths, ahead = paths[alive], ahead.select(alive)
        if depth < 2 + lead:
            paths[:, depth] = random_moves(ahead, rng)
            continue
        paths[:, depth] = backwards(paths[:, depth - 2])
        owners = np.repeat(np.arange(len(paths)), ahead.counts)
        paths = paths[owners[ahead.moves == paths[owners, depth]]]
    rows = rows[: len(paths)]
    once = env.observe_after(rows, paths, np.full(len(paths), 4 + lead, np.int32))
    paths = np.unique(paths[once.observations[:, -1] == 1], axis=0)  # nothing was captured
    paths[:, 4 + lead : 8 + lead] = paths[:, lead : 4 + lead]
    end = env.observe_after(rows[: len(paths)], paths, np.full(len(paths), 8 + lead, np.int32))
    for path, ending, result in zip(paths.tolist(), end.endings, end.results, strict=True):
        turned = [8099 - move if ply % 2 else move for ply, move in enumerate(path[: 8 + lead])]
        yield [env.move_text(0, move) for move in turned], GAME.endings[ending], result


def pyffish_result(fen, moves):
    moves = [re.sub(r"\d", lambda rank: str(int(rank[0]) + 1), move) for move in moves]
    # pyffish wants the move that first reached the cycle to chase too, so it is not shown that.
    fen, moves = pyffish.get_fen("xiangqi", fen, moves[:-8]), moves[-8:]
    over, value = pyffish.is_optional_game_end("xiangqi", fen, moves)
    assert over
    return np.sign(value)


def compare_cycles(positions, seed):
    """From each position, every cycle that we call decisive and a few that we call drawn."""
    rng, seen, differences = np.random.default_rng(seed), Counter(), []
    for count, (env, now, _, _) in zip(range(positions * 7), random_positions(seed), strict=False):
        if count % 7 or now.endings[0] or env.setup(0).clock > 80:
            continue
        fen = format_fen(env.setup(0))
        env = GAME.env(1)
        env.set_up(0, fen, [])
        for moves, ending, result in cycles(env, now, rng, tries=600):
            if ending != "repetition" or rng.random() < 0.02:
                seen[ending] += 1
                if result != pyffish_result(fen, moves):
                    differences.append((fen, " ".join(moves), ending))
    return seen, differences


def test_repetition_verdicts_equal_pyffish_on_generated_cycles():
    seen, differences = compare_cycles(positions=sized(1500), seed=3)
    assert differences == []
    assert seen["repetition"] > 300
    assert seen["perpetual_chase"] > 60
    assert seen["perpetual_check"] > 10
