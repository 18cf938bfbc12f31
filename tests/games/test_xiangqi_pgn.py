import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.games.xiangqi.notation import START_FEN
from sparring.games.xiangqi.pgn import read_records
from tests.known import RECORDS, cases

MOVES = ["h2e2", "h9g7", "h0g2"]
GAME = '[Red "\u67f3\u5927\u534e"]\n[Format "ICCS"]\n\n1. h2e2 h9g7 2. h0g2 *\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "game.pgn"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_records(path)

    return read


@pytest.mark.parametrize("case", cases("rules"), ids=lambda case: case["name"])
def test_a_record_is_judged_by_the_rules(read, case):
    (game,) = read(f'[FEN "{case["fen"]}"]\n{" ".join(case["moves"])}')
    assert (game.start_fen, game.moves) == (case["fen"], case["moves"])
    assert (game.result, game.reason) == (case["result"], case["reason"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_a_file_reads_the_same_however_it_was_saved(read, encoding, newline):
    assert read(GAME.replace("\n", newline).encode(encoding)) == read(GAME)


@pytest.mark.parametrize(
    "text",
    [
        "h2e2 h9g7 h0g2",
        "Moves: h2e2 h9g7 h0g2",
        f"Central cannon (h2e2) games\nOpening: h2e2\n{GAME}Red should have tried b2e2",
        "1.H2-E2 1...H9-G7 2.H0-G2 1-0 visit www.example.com (for more",
        "\uff11\uff0e h\uff12e\uff12 h9g7 \uff12\uff0e h0g2",
        "1. h2e2! {or b2e2} h9g7?! $2 (1... h7e7 (1... b9c7) 2. h0g2) ; c3c4\n2. h0g2+ 1/2-1/2",
        'My games\n[Event "a \\"b\\" ]"]\nh2e2 h9g7 h0g2',
    ],
)
def test_numbers_comments_variations_and_stray_text_do_not_change_the_moves(read, text):
    (game,) = read(text)
    assert (game.start_fen, game.moves) == (START_FEN, MOVES)


def test_games_are_told_apart_with_or_without_moves_tags_and_results(read):
    lone = '[FEN "3k5/9/9/9/9/9/9/9/R8/4K4 w - - 0 1"]\n'
    games = read(f"{lone}\n{lone}a1a2\n{GAME}\nb2e2")
    assert [game.moves for game in games] == [[], ["a1a2"], MOVES, ["b2e2"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GAME + "1. h2e2 h2e2", "game 2: ply 2: h2e2 is not legal for Black"),
        ("1. h2e2 h9g 2. h0g2", "game 1: ply 2: 'h9g' is not an ICCS move"),
        ("1. j2e2 h9g7", "ply 1: 'j2e2' is not an ICCS move"),
        ('[Event "x"]\n1. \u70ae\u4e8c\u5e73\u4e94', "ply 1: .* is not an ICCS move"),
        ('[FEN "9/9"]', "bad FEN"),
        ("[FEN 3k5/9/9/9/9/9/9/9/R8/4K4 w]\ne0e1", "the FEN tag should look like"),
        ("h2e2 {never closed h9g7", "never closed"),
        ("h2e2 (b2e2 h9g7", "never closed"),
        ("h2e2 " + "(" * 101, "over 100 deep"),
        ("", "holds no game"),
        (b"\x00\x01\xff\xfe", "is not text"),
        pytest.param(b" " * (16 * 2**20 + 1), "over the limit of 16 MB", id="too large"),
    ],
)
def test_a_bad_record_is_refused_with_the_place_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, len(GAME)), st.text('[]{}()"*.;1 \n', max_size=4))
def test_damage_is_refused_or_leaves_a_legal_beginning(read, at, insert):
    with contextlib.suppress(InputError):
        moves = [move for game in read(GAME[:at] + insert + GAME[at:]) for move in game.moves]
        assert moves == MOVES[: len(moves)]


@pytest.mark.skipif(not RECORDS.exists(), reason="the reference records are not in a clone")
def test_a_real_record_gives_its_main_line_past_a_repetition():
    files = json.loads((RECORDS / "manifest.json").read_text())["files"]
    (entry,) = (file for file in files if file["file"] == "liu_yang_1982_iccs.pgn")
    assert read_records(RECORDS / entry["file"])[0].moves == entry["mainline_iccs"].split()
