"""Outside engines: nobody moves for one, and its faults are its own."""

import random
import re
import sys

import pytest

import sparring
from sparring.errors import InputError, SparringError
from sparring.games.game import ROW
from sparring.games.registry import load_game
from sparring.players.engines.options import read_engine_options
from sparring.xiangqi.records.reading import read_records
from tests.commands import command, command_json
from tests.matches.players import engine_flags, faulty_engine, following, scripted_engine
from tests.processes import SPARRING, program

QUIET_FEN = "3k4r/9/9/9/9/9/9/9/9/R4K3 w"
# Red's chariot chases Black's cannon from file to file.
CHASE_FEN = "3k5/9/9/c8/9/9/9/9/1R7/4K4 w"
CHASE = following("b1a1 a6b6 a1b1 b6a6 " * 2)


def match(a, b, games=20, **options):
    return sparring.match(a, b, games=games, **options)


def script(tmp_path, source):
    (tmp_path / "engine.py").write_text(source)
    return {"other": [sys.executable, "-u", str(tmp_path / "engine.py")]}


def quiet_moves(fen, plies):
    """A line of play without a capture, in which the game does not end."""
    rng, moves = random.Random(0), []
    env = load_game("xiangqi").env(1)
    while len(moves) < plies:
        env.set_up(0, fen, moves)
        move = env.move_text(0, rng.choice(env.observe(ROW).moves.tolist()))
        env.set_up(0, fen, [*moves, move])
        if env.setup(0).clock > len(moves) and not env.observe(ROW).endings[0]:
            moves.append(move)
        else:
            del moves[-1:]  # every move here may end it
    return moves


def from_position(tmp_path, fen, *engines, players=("e:depth=1", "other:depth=1")):
    (book := tmp_path / "book.txt").write_text(fen)
    flags = "--book", book, "--pgn", tmp_path / "a.pgn", *engine_flags(*engines)
    return command_json("match", *players, "--games", 2, *flags)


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
    engines = {"ours": [*SPARRING, "engine", str(untrained)]}
    assert match("ours:nodes=8", "random", games=2, engines=engines).games == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("print('bestmove a0a9')", "illegal_move: .*'a0a9', which is not a legal"),
        ("exit()", "crash: .*exited with status 0"),
        (
            "exit('no such file: pika.nnue')",
            "status 1; .*standard error ended: 'no such file: pika.nnue'",
        ),
        ("print('info string bad net', end=''); exit(3)", "output ended: .*'info string bad net'"),
        (
            "sys.stderr.write('x' * 300_000 + '\\nOOM'); os.kill(os.getpid(), 15)",
            "signal 15 .*'OOM'$",
        ),
        ("print('nobestmove')", "no_move: .*gave no move"),
        ("print('bestmove resign')", "no_move: .*'resign'"),
    ],
)
def test_an_engine_that_misbehaves_forfeits_with_its_cause(tmp_path, answer, cause):
    engines = scripted_engine(tmp_path, answer.replace("exit(", "sys.exit("))[0]
    found = match("e:depth=1", "random", games=4, engines=engines)
    assert (found.losses, found.forfeits, found.first_forfeits[1]) == (4, [4, 0], "")
    assert re.search(cause, found.first_forfeits[0])


def test_nobody_moves_for_an_engine_that_knows_only_the_start_position(tmp_path):
    answer = (
        "print('bestmove', 'h2e2' * (not played and fen.split()[0].endswith('1C5C1/9/RNBAKABNR')))"
    )
    flags = engine_flags(scripted_engine(tmp_path, answer)[0])
    words = "match", "e:depth=1", "random", "--games", 8, *flags
    found = command_json(*words)
    assert (found["wins"], found["forfeits"]) == (0, [8, 0])
    assert found["endings"] == {"loss by no_move": 8}
    assert "e:depth=1 forfeited 8 of 8 games" in command(*words).stdout.splitlines()[1]


def test_an_engine_that_dies_loses_only_the_game_that_it_died_in(tmp_path):
    source = f"""import pathlib, subprocess, sys
engine = subprocess.Popen([{program("fairy-stockfish")!r}], stdin=subprocess.PIPE, bufsize=0)
has_died = pathlib.Path(sys.argv[0] + ".died")
for line in sys.stdin.buffer:
    if line.startswith(b"go") and not has_died.exists():
        has_died.touch()
        sys.exit(engine.kill())
    engine.stdin.write(line)
"""
    found = match(
        "other:depth=2", "random", sprt=(0, 100), engines=script(tmp_path, source), games=60
    )
    assert (found.forfeits, found.sprt.result) == ([1, 0], "H1")


@pytest.mark.parametrize("answer", ["nobestmove", "bestmove (none)", "bestmove 0000"])
def test_an_engine_whose_own_rules_end_a_game_draws_it(tmp_path, answer):
    """ElephantEye's rules do after 100 plies without a capture, and ours after 120."""
    moves = quiet_moves(QUIET_FEN, 100)
    play = f"print('bestmove ' + {moves!r}[len(played)] if len(played) < 100 else {answer!r})"
    engines = [scripted_engine(tmp_path, play, name=name)[0] for name in ("e", "other")]
    found = from_position(tmp_path, QUIET_FEN, *engines)
    assert (found["declined"], found["forfeits"]) == (2, [0, 0])
    assert found["endings"] == {"draw by declined": 2}
    assert {game.outcome for game in read_records(tmp_path / "a.pgn")} == {"1/2-1/2"}


@pytest.mark.parametrize(
    ("name", "as_chaser"),
    [
        ("Fairy-Stockfish 11.1 LB 64", "draw"),
        ("Fairy-Stockfish 010523 LB", "loss"),
        ("Pikafish 2024-08-31", "loss"),
    ],
)
def test_an_engine_that_does_not_know_the_chase_rule_cannot_lose_by_it(tmp_path, name, as_chaser):
    engine = scripted_engine(tmp_path, CHASE, greeting=f"id name {name}\n")[0]
    other = scripted_engine(tmp_path, CHASE, name="other")[0]
    found = from_position(tmp_path, CHASE_FEN, engine, other)
    assert found["endings"] == {f"{as_chaser} by perpetual_chase": 1, "win by perpetual_chase": 1}
    outcomes = [game.outcome for game in read_records(tmp_path / "a.pgn")]
    assert outcomes == [{"draw": "1/2-1/2", "loss": "0-1"}[as_chaser], "0-1"]


def test_a_ucci_engine_that_is_slow_to_load_plays(tmp_path):
    once = "if not os.path.exists(sys.argv[0] + '.log'): time.sleep(3.5)"
    engine = scripted_engine(tmp_path, CHASE, at_start=once)[0]
    other = scripted_engine(tmp_path, CHASE, name="other")[0]
    assert from_position(tmp_path, CHASE_FEN, engine, other)["forfeits"] == [0, 0]


def test_an_engine_of_both_protocols_that_is_slow_to_load_plays(monkeypatch):
    monkeypatch.setattr("sparring.players.engines.session.GREETING_SECONDS", 0.05)
    slow = ["sh", "-c", f"sleep 0.3; exec {program('fairy-stockfish')}"]
    found = match("slow:depth=2", "random", games=4, engines={"slow": slow})
    assert (found.forfeits, found.wins >= 3) == ([0, 0], True)


def test_an_engine_that_reports_as_it_thinks_is_not_silent(tmp_path):
    think = "[(print('info depth 1'), time.sleep(0.1)) for _ in range(10)]; print('bestmove')"
    engines = scripted_engine(tmp_path, think)[0]
    found = match("e:depth=1", "random", games=2, engines=engines, move_timeout=0.7)
    assert found.endings == {"loss by no_move": 2}


def test_an_engine_that_cannot_start_is_an_error_and_leaves_no_folder(tmp_path):
    flags = "--engine", "e=false", "--output", tmp_path / "out"
    assert (
        "exited with status 1" in command("match", "e:depth=1", "random", *flags, status=1).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("Threads=2", "no option 'Threads'; it has Fault, Hash, Log File"),
        ("Hash=65", "from 1 to 64, not '65'"),
        ("Fault=x", "one of crash, hang"),
        ("Hash=1\nquit", "on one line"),
    ],
)
def test_a_wrong_option_is_refused_before_any_game(tmp_path, option, cause):
    with pytest.raises(InputError, match=cause):
        engines = faulty_engine(tmp_path)[0]
        sparring.match(f"e:option.{option}", "random", engines=engines, clock="60", workers=1)


def test_only_the_operator_may_set_an_option_that_could_name_a_file():
    options = read_engine_options(["option.Log File=x"], may_name_files=False)
    with pytest.raises(InputError, match="could name a file"):
        list(options.commands("e", ["option name Log File type string default"], ucci=False))


def test_an_engine_that_the_system_kills_leaves_its_games_unplayed(tmp_path):
    engines, _ = scripted_engine(tmp_path, "os.kill(os.getpid(), 9)")
    with pytest.raises(SparringError, match=r"4 games could not be played: .*lack of memory"):
        match("e:depth=1", "random", games=4, engines=engines)


def test_an_engines_game_does_not_depend_on_the_others(tmp_path):
    program("fairy-stockfish")
    (book := tmp_path / "one.txt").write_text("1. h2e2 h9g7 *")
    players = "fairy-stockfish:depth=1", "fairy-stockfish:depth=2"
    one_pair, six_pairs = (match(*players, games=games, book=book) for games in (2, 12))
    assert (six_pairs.distinct_games, six_pairs.score) == (2, one_pair.score)


def test_an_engine_that_counts_in_seconds_is_not_given_more_than_its_movetime(tmp_path):
    engines, _ = scripted_engine(tmp_path, "print('nobestmove')")
    with pytest.raises(InputError, match="whole seconds"):
        match("e:movetime=100", "random", engines=engines)
