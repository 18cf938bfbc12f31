import gzip

import pytest

import sparring
from sparring.errors import InputError
from sparring.games.registry import find_game
from sparring.matches.openings import choose_openings, parse_book, read_book
from sparring.xiangqi.records.reading import read_records
from tests.commands import command

XIANGQI = find_game("xiangqi")
ENDGAME = "3k5/9/9/9/9/9/9/9/R8/4K4 b"
CANNON = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR"
BOOKS = {
    "lines.txt": f"# 开局\n1. 炮二平五 马８进７\n\nfen {ENDGAME} - - 0 1 moves d9d8\nh2e2 h9g7\n",
    "games.pgn": f'[Event "开局"]\n\n1. h2e2 h9g7 h0g2 *\n\n[FEN "{ENDGAME}"]\n\n1. ... d9d8 *\n',
}


@pytest.mark.parametrize("name", BOOKS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_book_gives_its_distinct_openings_however_it_was_saved(tmp_path, name, encoding):
    (path := tmp_path / name).write_bytes(BOOKS[name].replace("\n", "\r\n").encode(encoding))
    openings = choose_openings(XIANGQI, 4, 0, read_book(XIANGQI, path, plies=2))
    wanted = {XIANGQI.opening("", ["h2e2", "h9g7"]), XIANGQI.opening(ENDGAME, ["d9d8"])}
    assert (set(openings), openings[:2]) == (wanted, openings[2:])


@pytest.mark.parametrize("cell", ["{}", '"{}"'])
@pytest.mark.parametrize("separator", [",", ";", "\t", ", ", "；"])
def test_a_book_may_come_from_a_spreadsheet(cell, separator):
    rows = [
        ["h2e2", "h9g7"],
        ["1. 炮二平五", "马8进7", ""],
        [f"{CANNON} b - - 0 1", "h9g7"],
        ["", ""],
    ]
    texts = [f"sep={separator}", separator.join(map(cell.format, ["FEN", "Moves"]))]
    texts += [separator.join(map(cell.format, row)) for row in rows]
    assert [(line.fen, line.moves) for line in parse_book(texts, "book").lines] == [
        ("", ["h2e2", "h9g7"]),
        ("", ["炮二平五", "马8进7"]),
        (f"{CANNON} b", ["h9g7"]),
    ]


def test_comments_and_moves_with_commas_are_no_cells():
    texts = ['h2e2 "h9g7 is usual"', "h2e2;good", "h2e2 ; h9g7", '"a title"', "x(0,1),o(h,1) 3,4"]
    moves = [line.moves for line in parse_book(texts, "book").lines]
    assert moves == [["h2e2"], ["h2e2"], ["h2e2"], ["x(0,1)", "o(h,1)", "3,4"]]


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


def test_openings_differ_and_follow_the_seed():
    first, again, other = (choose_openings(XIANGQI, 500, seed, None) for seed in (0, 0, 1))
    assert len(set(first)) == 500
    assert first == again != other


def first_game(tmp_path, book):
    command("match", "greedy", "random", "--games=2", "--book", book, "--pgn", tmp_path / "a.pgn")
    return read_records(tmp_path / "a.pgn")[0]


@pytest.mark.parametrize(
    "line",
    [
        f'{CANNON} b - - c0 "two moves in";',
        f"{CANNON} b;",
        f"{CANNON} b - - bm h9g7; id moves;",
        f"{CANNON} b - - 0 1 // then two moves",
        f"{CANNON} b {{no moves yet}} # see moves.txt",
    ],
)
def test_a_comment_in_a_book_is_no_move(tmp_path, line):
    (book := tmp_path / "book.epd").write_text(line)
    assert first_game(tmp_path, book).start_fen.startswith(f"{CANNON} b ")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("book.txt", "# 中炮對屏風馬\n炮二平五 馬８進７\n".encode("big5")),
        ("book.txt", "炮二平五 馬８進７".encode("big5")),
        ("book.txt.gz", gzip.compress("炮二平五 马８进７".encode("gbk"))),
        ("book.pgn.gz", gzip.compress(b'[Event "x"]\n\n1. h2e2 h9g7 *\n')),
        ("book", gzip.compress(b'[Event "x"]\n\n1. h2e2 h9g7 *\n')),
    ],
    ids=["big5", "one line of big5", "gzip", "pgn in gzip", "unnamed pgn in gzip"],
)
def test_a_book_may_be_in_big5_or_in_gzip(tmp_path, name, data):
    (book := tmp_path / name).write_bytes(data)
    assert first_game(tmp_path, book).moves[:2] == ["h2e2", "h9g7"]


def test_a_file_of_records_may_be_in_gzip(tmp_path):
    (path := tmp_path / "a.pgn.gz").write_bytes(gzip.compress(b"1. h2e2 h9g7 *\n"))
    assert "moves: h2e2 h9g7" in command("record", path).stdout


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"h2e2\n" * 1000)[:-12], "is a damaged gzip file"),
        (gzip.compress(b"\n" * 33 * 2**20, 1), "unpacks to over the limit of 32 MB"),
    ],
    ids=["cut", "large"],
)
def test_a_gzip_file_that_is_cut_or_too_large_is_refused(tmp_path, data, cause):
    (book := tmp_path / "book.gz").write_bytes(data)
    assert cause in command("match", "greedy", "random", "--book", book, status=2).stderr
