import re

import pytest

import sparring
from sparring.errors import InputError, SparringError
from sparring.evaluation.openings import choose_openings, read_book
from sparring.evaluation.sprt import Sprt
from sparring.games.registry import find_game
from sparring.games.xiangqi.records.reading import read_records
from sparring.players.engine_options import read_engine_options
from tests.processes import program, sparring_json
from tests.tournaments.players import faulty_engine

XIANGQI = find_game("xiangqi")
ENDGAME = "3k5/9/9/9/9/9/9/9/R8/4K4 b"
BOOKS = {
    "lines.txt": f"# 开局\n1. 炮二平五 马８进７\n\nfen {ENDGAME} - - 0 1 moves d9d8\nh2e2 h9g7\n",
    "games.pgn": f'[Event "开局"]\n\n1. h2e2 h9g7 h0g2 *\n\n[FEN "{ENDGAME}"]\n\n1. ... d9d8 *\n',
}


def test_the_sequential_test_stops_at_the_first_pair_that_decides_it():
    found = sparring_json("match", "random", "greedy", "--sprt", "-20,0", "--workers", 1)
    test, scores = found["sprt"], found["pair_scores"]
    assert (test["result"], found["games"]) == ("H0", 2 * sum(scores))
    assert test["llr"] == pytest.approx(Sprt(-20, 0).llr(scores), abs=0.001)
    assert test["bounds"][0] - 1 < test["llr"] <= test["bounds"][0]
    assert found["games"] < 100


@pytest.mark.parametrize("name", BOOKS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_book_gives_its_distinct_openings_however_it_was_saved(tmp_path, name, encoding):
    (path := tmp_path / name).write_bytes(BOOKS[name].replace("\n", "\r\n").encode(encoding))
    openings = choose_openings(XIANGQI, 4, 0, read_book(XIANGQI, path, plies=2))
    wanted = {XIANGQI.opening("", ["h2e2", "h9g7"]), XIANGQI.opening(ENDGAME, ["d9d8"])}
    assert (set(openings), openings[:2]) == (wanted, openings[2:])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("h2e2\nh2e2 h2e2\n", "line 2: ply 2: h2e2 is not legal"),
        ("9/9/9/9 w", "line 1: bad FEN"),
        ("3k5/9/9/9/9/9/9/9/9/4K4 w", "line 1: the game has ended"),
        ("# nothing\n", "holds no opening"),
    ],
)
def test_a_wrong_line_of_a_book_is_named(tmp_path, text, cause):
    (book := tmp_path / "book.epd").write_text(text)
    with pytest.raises(InputError, match=cause):
        sparring.match("greedy", "random", book=book)


def test_a_finished_game_in_a_book_is_passed_over(tmp_path):
    (path := tmp_path / "book.txt").write_text("h2e2 a6a5 e2e6 a5a4 b2b4 a4a3 b4e4\nh2e2\n")
    openings = choose_openings(XIANGQI, 2, 0, read_book(XIANGQI, path, plies=20))
    assert openings == [XIANGQI.opening("", ["h2e2"])] * 2


def test_asking_for_more_openings_keeps_the_first():
    for game in (XIANGQI, find_game("tic_tac_toe")):
        assert choose_openings(game, 900, 1, None)[:10] == choose_openings(game, 10, 1, None)


def test_games_that_only_repeat_each_other_decide_nothing(untrained, tmp_path):
    fen = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR b"
    (book := tmp_path / "book.txt").write_text(fen)
    players = f"{untrained}:simulations=2", f"{untrained}:simulations=16"
    found = sparring.match(*players, book=book, games=40, sprt=(0, 50), pgn=tmp_path / "a.pgn")
    assert (found.distinct_games, found.sprt.result) == (2, "undecided")
    assert found.score_interval[1] - found.score_interval[0] > 0.6
    assert {game.start_fen.split(" - ")[0] for game in read_records(tmp_path / "a.pgn")} == {fen}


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


@pytest.mark.parametrize(
    ("option", "error", "cause"),
    [
        ("Threads=2", InputError, "no option 'Threads'; it has Fault, Hash, Log File"),
        ("Hash=65", InputError, "from 1 to 64, not '65'"),
        ("Fault=x", InputError, "one of crash, hang"),
        ("Hash=1\nquit", InputError, "on one line"),
        ("Fault=crash", SparringError, "failed in game .*out of memory"),
    ],
)
def test_a_wrong_option_or_a_broken_engine_fails_a_match(tmp_path, option, error, cause):
    with pytest.raises(error, match=cause):
        engines = faulty_engine(tmp_path)[0]
        sparring.match(f"e:option.{option}", "random", engines=engines, clock="60", workers=1)


def test_only_the_operator_may_set_an_option_that_could_name_a_file():
    options = read_engine_options(["option.Log File=x"], may_name_files=False)
    with pytest.raises(InputError, match="could name a file"):
        list(options.commands("e", ["option name Log File type string default"], ucci=False))
