import contextlib
import sys
import threading

import numpy as np
import pytest

from sparring.api.players import find_player
from sparring.errors import InputError, SparringError
from sparring.evaluation.arena import MatchConfig
from sparring.evaluation.elo import NO_BOUND, estimate
from sparring.evaluation.match import choose_arena, play_matches
from sparring.evaluation.openings import draw_openings
from sparring.games.player import Turn
from sparring.games.registry import load_game
from sparring.players.board_baselines import GreedyPlayer
from sparring.players.engine import EnginePlayer
from sparring.players.registry import find_engines
from sparring.runs.sources import game_named
from sparring_evaluator import pace
from tests.known import cases
from tests.processes import SPARRING, program

XIANGQI = load_game("xiangqi")
ROW = np.zeros(1, np.int32)


def match(a, b, games=20, seed=0, engines=(), game="xiangqi"):
    players = [find_player(str(text), find_engines(engines)) for text in (a, b)]
    config = MatchConfig(games=games, simulations=8, seed=seed)
    return play_matches(choose_arena(game_named(game), players), players, config)[0]


def script(tmp_path, source):
    (tmp_path / "engine.py").write_text(source)
    return [f"other={sys.executable} -u {tmp_path / 'engine.py'}"]


def test_a_score_of_three_quarters_is_191_elo():
    assert estimate(np.array([1, 0.5] * 50)).elo == pytest.approx(190.85, abs=0.01)


@pytest.mark.parametrize("pairs", [5, 20, 100])
@pytest.mark.parametrize(
    ("chances", "linked"),
    [((0.5, 0, 0.5), 0), ((0.3, 0.4, 0.3), 1), ((0.02, 0.03, 0.95), 0), ((0.02, 0.9, 0.08), 0.5)],
)
def test_the_interval_covers_the_truth_even_when_a_pairs_games_are_alike(pairs, chances, linked):
    rng, truth = np.random.default_rng(0), chances[1] / 2 + chances[2]
    matches = rng.choice([0, 0.5, 1], (600, pairs, 2), p=chances)
    matches[..., 1] = np.where(rng.random((600, pairs)) < linked, matches[..., 0], matches[..., 1])
    intervals = np.array([estimate(points.ravel()).score_interval for points in matches])
    assert ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean() >= 0.93


def test_a_clean_sweep_has_a_finite_elo_and_an_interval_with_width():
    sweep = estimate(np.ones(200))
    assert 0.95 < sweep.score_interval[0] < 0.98
    assert sweep.elo_interval[0] < sweep.elo <= sweep.elo_interval[1] == NO_BOUND


def test_openings_differ_and_follow_the_seed():
    first, again, other = (draw_openings(XIANGQI, 500, np.random.default_rng(s)) for s in (0, 0, 1))
    assert len({line.tobytes() for line in first}) == 500
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_deterministic_player_ties_itself_and_the_repeats_are_counted(untrained):
    result = match(untrained, untrained)
    assert (result.score, result.wins, result.distinct_games) == (0.5, result.losses, 10)


def test_greedy_beats_random_and_games_end_only_by_the_rules():
    result = match("greedy", "random", games=61)
    assert result == match("greedy", "random", games=61)
    assert result.wins + result.draws + result.losses == sum(result.endings.values()) == 61
    assert result.interval[0] > 100
    assert {ending.split(" by ")[1] for ending in result.endings} <= set(XIANGQI.endings[1:])


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        *((case["fen"], case["solutions"]) for case in cases("mates") if case["mate_in"] == 1),
        ("3k5/9/9/9/r3R2c1/9/9/9/9/4K4 w", ["e5a5"]),
    ],
)
def test_greedy_mates_in_one_or_takes_the_biggest_piece(fen, moves):
    env = XIANGQI.env(1)
    env.set_up(0, fen, [])
    greedy = GreedyPlayer(XIANGQI, np.random.default_rng(0))
    assert env.move_text(0, int(greedy.act(Turn(env, ROW, env.observe(ROW)))[0])) in moves


def test_fairy_stockfish_plays_and_its_skill_level_takes_effect():
    program("fairy-stockfish")
    result = match("fairy-stockfish:depth=3", "fairy-stockfish:skill=-20,depth=3")
    assert result.score > 0.8


def test_an_engine_that_speaks_only_uci_with_ranks_from_one_plays(tmp_path):
    source = f"""import subprocess, sys
engine = subprocess.Popen([{program("fairy-stockfish")!r}], stdin=subprocess.PIPE, bufsize=0)
for line in sys.stdin.buffer:
    if line != b"ucci\\n":
        engine.stdin.write(line)
"""
    assert match("other:depth=2", "random", 6, engines=script(tmp_path, source)).wins >= 5


def test_our_own_engine_plays_as_an_outside_one(untrained):
    engines = [f"ours={' '.join(SPARRING)} engine {untrained}"]
    assert match("ours:nodes=8", "random", games=2, engines=engines).games == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("print('bestmove a0a9')", "'a0a9', which is not a legal"),
        ("exit()", "exited with status 0"),
        (
            "exit('no such file: pika.nnue')",
            "status 1; .*standard error ended: 'no such file: pika.nnue'",
        ),
        ("print('info string bad net', end=''); exit(3)", "output ended: .*'info string bad net'"),
        (
            "sys.stderr.write('x' * 300_000 + '\\nOOM'); os.kill(os.getpid(), 9)",
            "signal 9 .*'OOM'$",
        ),
        ("print('nobestmove')", "declines to move, even in the start position"),
    ],
)
def test_an_engine_that_misbehaves_is_an_error_and_not_a_win(tmp_path, answer, cause):
    source = f"""import os, sys
for line in sys.stdin:
    if line.startswith("go"):
        {answer}
    print({{"ucci": "ucciok", "isready": "readyok"}}.get(line.strip(), "info"))
"""
    with pytest.raises(SparringError, match=cause):
        match("other:depth=1", "random", engines=script(tmp_path, source))


def fussy_engine(tmp_path, declines, answer):
    """It plays pyffish's last legal move, unless its own rules have ended the game."""
    source = f"""import re, sys, pyffish
def shifted(text, by):
    return re.sub("[0-9]+", lambda rank: str(int(rank[0]) + by), text)
for line in sys.stdin:
    if line.startswith("position"):
        fen, _, moves = line.removeprefix("position fen ").strip().partition(" moves ")
        moves = shifted(moves, 1).split()
        clock = int(fen.split()[4]) + len(moves)
    elif line.startswith("go"):
        best = shifted(max(pyffish.legal_moves("xiangqi", fen, moves)), -1)
        print({answer!r} if {declines} else "bestmove " + best)
    print({{"ucci": "ucciok", "isready": "readyok"}}.get(line.strip(), "info"))
"""
    command = find_engines(script(tmp_path, source))["other"]
    return contextlib.closing(EnginePlayer("other", command, {"depth": 1}, lambda: None))


def chosen(player, fen, moves):
    env = XIANGQI.env(1)
    env.set_up(0, fen, moves)
    return env.move_text(0, int(player.act(Turn(env, ROW, env.observe(ROW)))[0]))


@pytest.mark.parametrize(
    ("declines", "answer"),
    [
        ("clock >= 100", "nobestmove"),
        ("clock >= 100", "bestmove (none)"),
        ("len(moves) != len(set(moves))", "bestmove 0000"),
    ],
)
def test_an_engine_whose_own_rules_end_a_game_still_chooses_its_move(tmp_path, declines, answer):
    with fussy_engine(tmp_path, declines, answer) as player:
        moves = ["a4a5", "f9f8", "a5a4", "f8f9", "a4a5", "f9f8"]
        assert chosen(player, "5k3/9/1c7/9/9/R8/9/9/9/3K5 w - - 96 90", moves) == "d0e0"


def test_an_engine_that_declines_a_bare_board_is_moved_for_with_a_warning(tmp_path, caplog):
    with fussy_engine(tmp_path, "'R' not in fen", "nobestmove") as player:
        assert chosen(player, "5k3/9/9/9/9/9/9/9/4p4/4K4 w", []) == "e0e1"
    assert "greedy moves for it" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("greedy:depth=1", "takes none"),
        ("other", "needs one of depth"),
        ("other:deep=1", "has no option 'deep'"),
        ("other:depth=0", "from 1 to 99"),
        ("nowhere", "no run folder or checkpoint nowhere"),
    ],
)
def test_a_wrong_player_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        match(text, "random", engines=[f"other={sys.executable}"])


def test_players_of_different_games_cannot_meet(untrained):
    with pytest.raises(InputError, match="plays xiangqi, not connect_four"):
        match(untrained, "random", game="connect_four")


def test_pacing_works_only_its_share_of_the_time(monkeypatch):
    class Clock(threading.Event):
        now = 0.0

        def wait(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(pace.time, "monotonic", lambda: clock.now)
    paced = pace.Pace(0.16, clock)
    for _ in range(1000):
        clock.now += 0.003
        paced.on_progress()
    assert 3 / clock.now == pytest.approx(0.16, rel=0.01)
