import json
import sys

import numpy as np
import pytest
from scipy import stats

import sparring
from sparring.errors import InputError
from sparring.games.game import ROW
from sparring.games.registry import load_game
from sparring.games.turn import Turn
from sparring.players.board_baselines import GreedyPlayer
from tests.builders import restarted, tiny_model
from tests.commands import command_json
from tests.known import cases

XIANGQI = load_game("xiangqi")


def match(a, b, games=20, **options):
    return sparring.match(a, b, games=games, simulations=8, **options)


def test_a_deterministic_player_ties_itself_and_the_repeats_are_counted(untrained):
    result = match(untrained, untrained)
    assert (result.score, result.wins, result.distinct_games) == (0.5, result.losses, 10)


def test_greedy_beats_random_and_games_end_only_by_the_rules():
    result = match("greedy", "random", games=61)
    assert result == match("greedy", "random", games=61)
    assert result.wins + result.draws + result.losses == sum(result.endings.values()) == 62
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
    (greedy,) = restarted([GreedyPlayer(XIANGQI)], 1)
    assert env.move_text(0, int(greedy.act(Turn(env, ROW, env.observe(ROW)))[0])) in moves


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
        match(text, "random", engines={"other": sys.executable})


def test_players_of_different_games_cannot_meet(untrained):
    with pytest.raises(InputError, match="plays xiangqi, not connect_four"):
        match(untrained, "random", game="connect_four")


def test_the_number_of_workers_changes_no_figure():
    words = "match", "greedy", "random", "--game", "connect_four"
    assert command_json(*words) == command_json(*words, "--workers", 1)


def test_games_that_repeat_each_other_narrow_no_interval(tmp_path):
    (model := tmp_path / "a.safetensors").write_bytes(tiny_model("game=tic_tac_toe").encode())
    players = f"{model}:simulations=1", f"{model}:simulations=4"
    every_opening, twice = (command_json("match", *players, "--games", n) for n in (1512, 3024))
    assert twice["distinct_games"] == every_opening["distinct_games"]
    assert twice["score_interval"] == pytest.approx(every_opening["score_interval"], abs=0.002)


def test_two_players_that_move_at_random_do_not_mirror_each_other():
    found = match("random", "random", game="connect_four")
    assert (found.a, found.b, found.distinct_games) == ("random", "random", 20)


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_a_baseline_chooses_evenly_among_equal_moves(name, tmp_path):
    (book := tmp_path / "book.txt").write_text("3")
    options = {"game": "connect_four", "book": book, "output": tmp_path / "out"}
    match(name, name, games=700, **options)
    lines = map(json.loads, (tmp_path / "out/games.jsonl").read_text().splitlines())
    replies = [game["actions"][1] for line in lines for game in line["games"]]
    assert stats.chisquare(np.bincount(replies, minlength=7)).pvalue > 0.001
