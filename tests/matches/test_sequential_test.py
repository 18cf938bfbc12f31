import json

import pytest

import sparring
from sparring.ratings.sprt import Sprt
from sparring.xiangqi.records.reading import read_records
from tests.commands import command, command_json
from tests.matches.players import engine_flags, scripted_engine
from tests.processes import contents


def test_the_sequential_test_stops_at_the_first_pair_that_decides_it():
    found = command_json("match", "random", "greedy", "--sprt", "-20,0", "--workers", 1)
    test, scores = found["sprt"], found["pair_scores"]
    assert (test["result"], found["games"]) == ("H0", 2 * sum(scores))
    assert test["llr"] == pytest.approx(Sprt(-20, 0).llr(scores), abs=0.001)
    assert test["bounds"][0] - 1 < test["llr"] <= test["bounds"][0]
    assert found["games"] < 100


def test_games_that_only_repeat_each_other_decide_nothing(untrained, tmp_path):
    fen = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR b"
    (book := tmp_path / "book.txt").write_text(fen)
    players = f"{untrained}:simulations=2", f"{untrained}:simulations=16"
    found = sparring.match(*players, book=book, games=40, sprt=(0, 50), pgn=tmp_path / "a.pgn")
    assert (found.distinct_games, found.sprt.result) == (2, "undecided")
    assert found.score_interval[1] - found.score_interval[0] > 0.6
    assert {game.start_fen.split(" - ")[0] for game in read_records(tmp_path / "a.pgn")} == {fen}


def test_a_sequential_test_keeps_its_games_and_resumes(tmp_path):
    words = "match", "greedy", "random", "--sprt", "0,50"
    whole = command_json(*words)
    assert whole["sprt"]["result"] == "H1"

    begun = command_json(*words, "--games", 6, "--output", tmp_path)
    assert (begun["games"], begun["sprt"]["result"]) == (6, "undecided")
    assert len(read_records(tmp_path / "games.pgn")) == 6
    assert command_json(*words, "--output", tmp_path) == whole
    assert len(read_records(tmp_path / "games.pgn")) == whole["games"]
    assert json.loads((tmp_path / "results.json").read_text())["games"] == whole["games"]

    stored = contents(tmp_path)[tmp_path / "games.jsonl"]
    assert command_json(*words, "--output", tmp_path) == whole
    assert contents(tmp_path)[tmp_path / "games.jsonl"] == stored


def test_a_sequential_test_that_forfeits_decided_has_no_verdict(tmp_path):
    flags = engine_flags(scripted_engine(tmp_path, "print('bestmove')")[0])
    words = "match", "random", "e:depth=1", "--sprt", "0,100", *flags
    found = command_json(*words)
    assert found["forfeits"] == [0, found["games"]]
    assert found["sprt"]["llr"] >= found["sprt"]["bounds"][1]
    assert (found["sprt"]["result"], found["sprt"]["decided_by_forfeits"]) == ("undecided", True)
    said = command(*words).stdout
    assert "no verdict: forfeits decided the test" in said
    assert "accepted" not in said
