import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.xiangqi.records.reading import read_records
from sparring.xiangqi.records.replay import NOTATIONS, Replay
from sparring.xiangqi.records.writing import format_pgn
from sparring.xiangqi.rules.notation import START_FEN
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
        ("1. h2e2 h9g 2. h0g2", "game 1: ply 2: 'h9g' is not a move"),
        ("1. j2e2 h9g7", "ply 1: 'j2e2' is not a move"),
        ("1. 炮二平五 马８进７ 2. 车一平三", "ply 3: 车一平三 is not legal for Red"),
        ("1. 炮二平五 马二进三 2. 马８进７", "ply 2: 马二进三 is written as the other side's"),
        ('[FEN "3k5/9/9/R8/9/9/R8/9/9/4K4 w"] R9.8', "R9.8 is ambiguous .* a3b3 or a6b6"),
        ("1. 炮二平五 马８进 2. 马二进三", "ply 2: '马8进' is not a move"),
        ("1. C2.5 H8+7\n2. R9+1\n3. P7+1 H2+3", "ply 4: P7.1 has the number 3, which does not"),
        ("1. h2e2 h9g7\n3. i0i1 i9h9\n4. c3c4", "has the number [34], which does not follow"),
        ("1. h2e2 h9g7 1-0\n2. h0g2 i9h9", "move 2 comes after the result"),
        ('1. h2e2 {lost\n\n[Event "b"]\n1. c3c4 g6g5 {nice} 2. b0c2', "never closed"),
        ("C2,5 H8+7 H2+3 P7+1", "ply 1: 'C2,5' is not a move"),
        ("1. 炮二平五 马８进７ 第二局", "ply 3: '第二局' is not a move"),
        ('<?xml version="1.0"?>\n<ChineseChessRecord>', "is CBF, which cannot"),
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


needs_records = pytest.mark.skipif(not RECORDS.exists(), reason="a clone has no reference records")
SIMPLIFIED = '[Red "柳大华"]\n1. 炮二平五 马８进７ 2. 马二进三 红胜'
TRADITIONAL = '[Red "柳大華"]\n1. 砲二平五 馬８進７ 2. 傌二進三 1-0'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, encoding) for encoding in ("utf-8", "utf-16", "gbk")),
        *((TRADITIONAL, encoding) for encoding in ("utf-8-sig", "gbk", "big5")),
        *(('[Red "柳大華"]\n1. C2.5 h8+7 2.N2+3 1-0', encoding) for encoding in ("gbk", "big5")),
        ('[Red "柳大华"]\n1.炮二平五马8进7\n2、马二进三! 1-0', "gbk"),
    ],
)
def test_each_notation_reads_in_each_encoding(read, text, encoding):
    (game,) = read(text.encode(encoding))
    assert (game.moves, game.declared_result, game.result) == (MOVES, "1-0", "*")
    assert game.tags["Red"] == text[6:9]


@pytest.mark.parametrize(
    "text",
    [
        "1．炮二平五，马８进７；2．马二进三。（红胜）",
        "炮二平五;马8进7；马二进三 黑方认输",
        "结果: 红方胜\n第1回合 炮二平五 马8进7\n第2回合 马二进三",
        '[Red "José"]\n[Result "2-0"]\n1) h2e2 h9g7\n2) h0g2'.encode("cp1252"),
        "1. h2e2 2. h9g7 3. h0g2 1-0 (2. b0c2 b9c7)\n变着：\n2. 兵七进一 卒７进１",
        "1. h2e2 7. h9g7 2. h0g2 1-0\n注：可改走 兵七进一 卒７进１，平稳。\n1. 好棋",
        "FORMAT WXF\nRED me\nSTART{\n 1. C2.5 h8+7 2. H2+3 1-0 }END",
    ],
)
def test_a_game_typed_by_a_person_is_one_game_with_its_result(read, text):
    (game,) = read(text)
    assert (game.moves, game.declared_result) == (MOVES, "1-0")


def test_a_first_move_number_or_a_tag_after_a_stray_brace_begins_another_game(read):
    games = read('1. h2e2 h9g7\n1. c3c4 g6g5 0-1 see us :-{\n[Event "c"]\n1. b2e2 {good}')
    assert [game.moves for game in games] == [MOVES[:2], ["c3c4", "g6g5"], ["b2e2"]]


@pytest.mark.parametrize("form", ["FEN：{}\n1. 炮二平五", "position fen {} moves h2e2", "{}\nC2.5"])
def test_a_fen_outside_a_tag_is_the_start_of_the_game_that_follows(read, form):
    odds = START_FEN.replace("RNB", "R1B")
    (game,) = read(form.format(odds))
    assert (game.start_fen, game.moves) == (odds, ["h2e2"])


def test_a_sentence_that_mentions_a_move_is_no_game(read):
    (game,) = read(f"炮二平五是最常见的开局\nVersion 12.5\n{SIMPLIFIED}\n黑方应走 炮８平５ 才好")
    assert game.moves == MOVES


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("fen", ["", "3k5/9/2P3P2/2P3P2/9/9/9/9/9/4K4 b"])
def test_what_is_written_reads_back_with_its_tags_as_text(read, notation, fen):
    rng, replay = np.random.default_rng(1), Replay(fen)
    while len(replay.now.moves) and len(replay.moves) < 200:
        replay.take(int(rng.choice(replay.now.moves)))
    record = replay.record({"Red": 'a "b" \\ ]\n[FEN "9"] {'})
    first, second = read(2 * format_pgn(record, notation))
    assert (first.start_fen, first.moves, first.result) == (
        record.start_fen,
        record.moves,
        record.result,
    )
    assert first.tags["Red"] == 'a "b" \\ ] [FEN "9"] {'
    assert first == second


PIECES = [*'[]{}()"*.;+-=\n 炮车前后进平二五２1-0', "[FEN ", "h2e2", "C2.5", "1.", "Pa", "炮二平五"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30))
def test_any_text_is_games_or_a_refusal(read, pieces):
    with contextlib.suppress(InputError):
        assert read("".join(pieces).encode(errors="replace"))


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["{", '[a "', "1", "(", "炮", "x h2e2 ", "+"])
def test_a_long_run_of_one_thing_does_not_hang(read, unit):
    with pytest.raises(InputError):
        read(unit * 100_000)


@needs_records
def test_every_real_record_gives_its_main_line():
    for entry in json.loads((RECORDS / "manifest.json").read_text())["files"]:
        (game,) = read_records(RECORDS / entry["file"])
        assert (game.start_fen, game.moves) == (entry["start_fen"], entry["mainline_iccs"].split())


@needs_records
@pytest.mark.parametrize("name", ["eleeye_sample.xqf", "variations.xqf", "sample.cbr"])
def test_a_damaged_binary_record_is_never_a_shorter_game(read, name):
    data, rng = (RECORDS / name).read_bytes(), np.random.default_rng(0)
    (whole,) = read(data)
    # A CBR file that ends with its opening comment is a game without moves.
    header = 2229 if name.endswith("cbr") else 1024
    for size in [*range(header, header + 20), *rng.integers(header, len(data), 40)]:
        with contextlib.suppress(InputError):
            assert read(data[:size])[0].moves == whole.moves
    for place in rng.integers(len(data), size=150):
        with contextlib.suppress(InputError):
            assert read(data[:place] + rng.bytes(1) + data[place + 1 :])


@needs_records
def test_an_illegal_move_in_a_binary_record_is_named(read):
    data = bytearray((RECORDS / "sample.cbr").read_bytes())
    data[data.rindex(bytes([25, 22])) + 1] = 31
    with pytest.raises(InputError, match="game 1: ply 2: h7e6 is not legal"):
        read(bytes(data))
