import re

import pytest

import sparring
from tests.commands import command, command_json
from tests.matches.players import engine_flags, faulty_engine, following, scripted_engine
from tests.processes import program

START = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR b"
SHUFFLE = following("a9a8 a0a1 a8a9 a1a0 " * 2)  # a draw by repetition
MILLISECONDS = "option usemillisec type check default false\n"


def orders(tmp_path, *flags, greeting=MILLISECONDS, spec="e"):
    """What an engine is told for each of its four moves in a game, as numbers by name."""
    (book := tmp_path / "book.txt").write_text(START)
    engine, log = scripted_engine(tmp_path, SHUFFLE, greeting=greeting)
    other = scripted_engine(tmp_path, SHUFFLE, name="other")[0]
    flags = *flags, *engine_flags(engine, other), "--book", book, "--workers", 1
    found = command_json("match", spec, "other:depth=1", "--games", 2, *flags)
    assert (found["endings"], found["forfeits"]) == ({"draw by repetition": 2}, [0, 0])
    lines = re.findall("(?m)^go .*", log.read_text())[:4]
    return [{key: int(n) for key, n in re.findall(r"(\w+) (\d+)", line)} for line in lines]


@pytest.mark.parametrize(
    ("clock", "seconds", "increment", "moves_to_go"),
    [
        ("40/60+0.5", [60, 60.5, 61, 61.5], 0.5, [40, 39, 38, 37]),
        ("2/1:00", [60, 60, 120, 120], 0, [2, 1, 2, 1]),
        ("1:30+1", [90, 91, 92, 93], 1, [None] * 4),
        ("0+2", [2, 4, 6, 8], 2, [None] * 4),
    ],
)
def test_a_clock_is_written_as_for_cutechess(tmp_path, clock, seconds, increment, moves_to_go):
    told = orders(tmp_path, "--clock", clock)
    assert told[0]["time"] == 1000 * seconds[0]
    assert [order["time"] / 1000 for order in told] == pytest.approx(seconds, abs=0.45)
    assert {order["increment"] for order in told} == {1000 * increment}
    assert [order.get("movestogo") for order in told] == moves_to_go


@pytest.mark.parametrize("clock", ["0", "0+0", "0/60", "1:2:3", "40/", "-1+1", "inf", "100000"])
def test_a_clock_that_cannot_be_is_refused(clock):
    assert "a clock" in command("match", "greedy", "random", f"--clock={clock}", status=2).stderr


def test_a_ucci_engine_that_announces_no_milliseconds_is_told_seconds(tmp_path):
    first = orders(tmp_path, "--clock", "60+2", greeting="")[0]
    assert (first["time"], first["increment"]) == (60, 2)
    (tmp_path / "e.py.log").unlink()
    assert orders(tmp_path, greeting="", spec="e:movetime=3000")[0] == {"time": 3, "movestogo": 1}


def test_an_engine_is_told_its_options_and_both_clocks_and_loses_on_time(tmp_path):
    engines, log = faulty_engine(tmp_path)
    slow = "e:option.fault=slow,option.Hash=8,option.Log File=a:b"
    found = sparring.match(slow, "random", engines=engines, clock="0.5+0.05", games=2, workers=1)
    assert (found.endings, found.forfeits) == ({"loss by time": 2}, [2, 0])
    assert found.seconds_a_move[0] >= 0.3
    told = log.read_text()
    assert "setoption name Hash value 8\nsetoption name Log File value a:b\n" in told
    clocks = re.findall(r"go wtime (\d+) btime (\d+) winc 50 binc 50", told)
    assert clocks[0] == ("500", "500")
    assert int(clocks[-1][1]) <= 500 < int(clocks[-1][0])


def test_a_model_and_a_real_engine_play_on_a_clock(untrained):
    program("fairy-stockfish")
    fairy = "fairy-stockfish:option.Threads=1,option.Skill Level=20"
    found = sparring.match(f"{untrained}:movetime=2", fairy, clock="1+0.05", games=2)
    assert (found.games, found.forfeits[0]) == (2, 0)
    assert 0 < found.seconds_a_move[0] < found.seconds_a_move[1]


def test_our_own_engine_is_told_its_movetime_and_not_a_clock_to_save_on(tmp_path):
    told = orders(tmp_path, greeting="id name Sparring\n", spec="e:movetime=20")
    assert told[0] == {"movetime": 20}
