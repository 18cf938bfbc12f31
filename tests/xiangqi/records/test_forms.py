"""Records as sites and other programs write them. The expected values are model-labelled."""

import contextlib
import json
import re
import tracemalloc

import cchess
import numpy as np
import pyffish
import pytest

from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY
from sparring.xiangqi.records import reading, scanner
from sparring.xiangqi.records.replay import Replay, replayed
from sparring.xiangqi.rules.notation import START_FEN
from tests.commands import command
from tests.known import DATA
from tests.xiangqi.binary_records import cbl, cbr, xqf

FIELD = DATA / "field"
CASES = json.loads((FIELD / "cases.json").read_text())["records"]
MOVES = ["h2e2", "h9g7", "h0g2", "i9h9"]
RULE = "-" * 52
XQSTUDIO = f"""
{RULE}
标题: 第1.局
赛事: 1998.1.2 友谊赛
日期: 1998.01.02
地点:
红方: 柳大华
黑方: 乙
结果: 红方胜
评论:
作者:
{RULE}

红方也可走 兵七进一 卒７进１，另有变化。

  1. 炮二平五  …………

炮八平五也可 (见下局 {{

  1. …………  马８进７    2. 马二进三  车９平８

至此红优。

{RULE}
棋谱由XQStudio生成 (http://www.example.com/xqstudio)
"""
TEXTS = {case["file"]: (FIELD / case["file"]).read_text("utf-8") for case in CASES}
TEXTS["xqstudio"] = XQSTUDIO
MATE = "3aka3/9/9/9/4C4/C8/9/9/9/3K5"


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "game.txt"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="module")
def read(save):
    return lambda content, *ranks: reading.read_records(save(content), *ranks)


@pytest.fixture(scope="module")
def stream(save):
    """Each game's moves, or its refusal."""
    return lambda content: [
        str(found) if isinstance(found, InputError) else found.moves
        for found in reading.stream_records(save(content))
    ]


def ubb(**fields):
    lines = [f"[DhtmlXQ_{name}]{value}[/DhtmlXQ_{name}]" for name, value in fields.items()]
    return "\n".join(["[DhtmlXQ]", *lines, "[/DhtmlXQ]\n"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_form_gives_its_known_values(read, case):
    (game,) = read(TEXTS[case["file"]])
    known = {key: value for key, value in case.items() if key not in ("file", "form")}
    assert {key: getattr(game, key) for key in known} == known


@pytest.mark.parametrize("name", TEXTS)
def test_each_form_reads_the_same_however_it_was_saved(read, name):
    text = TEXTS[name]
    layouts = [text.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " \t\n  ")]
    layouts += [text.replace("\n", "\u3000\n\u3000")] * (not text.isascii())
    layouts += [text, f"\n \n {text}\n\n", text.strip()]
    whole = read(text)
    assert [bool(game.moves) for game in whole] == [True]
    for layout in layouts:
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk"):
            assert read(layout.encode(encoding)) == whole, (layout, encoding)


@pytest.mark.parametrize("name", TEXTS)
def test_games_pasted_one_after_another_are_each_read(read, name):
    assert read("\n".join([TEXTS[name]] * 3)) == read(TEXTS[name]) * 3


def test_xqstudios_comments_are_passed_over_and_its_header_gives_the_tags(read):
    (game,) = read(XQSTUDIO)
    assert (game.moves, game.declared_result, game.warnings) == (MOVES, "1-0", [])
    assert (game.tags["Red"], game.tags["Date"]) == ("柳大华", "1998.01.02")
    (game,) = read(XQSTUDIO.replace("至此红优。", "三、车一平二"))
    assert (game.moves, "车一平二" in game.warnings[0]) == (MOVES, True)


@pytest.mark.parametrize("result", ["1-0", "0-1", "1/2-1/2"])
def test_playoks_lines_give_the_result_and_the_players(read, result):
    (game,) = read(TEXTS["playok_result.wxf"].replace("0-1", result))
    assert (game.declared_result, game.tags["Red"]) == (result, "red01")


@pytest.mark.parametrize(
    "line", ["更新: 2020.01.31", "2021.1.1", "版本 1.5", "1.5 分", "e4 是中路"]
)
def test_a_number_in_the_text_above_a_game_is_no_move_number(read, line):
    assert [game.moves for game in read(f"{line}\n1. h2e2 h9g7")] == [MOVES[:2]]


def test_a_paste_that_lost_its_line_breaks_is_read(read):
    (game,) = read(TEXTS["dpxq_footer.txt"].replace("\n", " "))
    assert (game.moves, game.declared_result, game.tags["Red"]) == (MOVES, "0-1", "甲")


@pytest.mark.parametrize("notation", ["NOTATION_SAN", "NOTATION_LAN"])
def test_pyffishs_algebraic_notation_reads_with_ranks_from_one_or_zero(read, notation):
    rng = np.random.default_rng(0)
    for _ in range(3):
        replay = Replay()
        while len(replay.moves) < 100 and not replay.now.endings[0]:
            replay.take(int(rng.choice(replay.now.moves)))
        theirs = [re.sub(r"\d", lambda n: str(int(n[0]) + 1), move) for move in replay.moves]
        words = pyffish.get_san_moves(
            "xiangqi", START_FEN, theirs, False, getattr(pyffish, notation)
        )
        from_zero = re.sub(r"\d+", lambda n: str(int(n[0]) - 1), " ".join(words))
        unlettered = re.sub(r"P(?=[a-i]\d+\b(?!-))", "", from_zero)
        for text in (" ".join(theirs), " ".join(words), from_zero, unlettered):
            assert [game.moves for game in read(text)] == [replay.moves], text


def test_san_that_is_legal_both_ways_is_refused_until_the_ranks_are_chosen(read, save):
    with pytest.raises(InputError, match=r"ply 1: Ra2 is ambiguous: it is a0a2 .* a0a1 .*--ranks"):
        read("1. Ra2")
    assert read("1. Ra2", "0-9")[0].moves == ["a0a2"]
    assert "moves: a0a1" in command("record", save("1. Ra2"), "--ranks", "1-10").stdout


BOTH_WAYS = '[FEN "3k5/9/9/9/9/9/9/9/R8/R3K4 w"]\n1. a1b1 1-0\n'
FROM_ZERO, FROM_ONE = '[Event "0"]\n1. h2e2 h9g7 *\n', '[Event "1"]\n1. h3e3 h10g8 *\n'
IN_CHINESE, ILLEGAL = '[Event "c"]\n1. 炮二平五 *\n', '[Event "x"]\n1. h2e2 h2e2 *\n'


@pytest.mark.parametrize("others", ["", BOTH_WAYS, IN_CHINESE, ILLEGAL, FROM_ZERO + FROM_ONE])
def test_coordinates_that_are_legal_both_ways_are_refused_unless_something_settles_it(
    read, stream, others
):
    refusal = "game 1: ply 1: a1b1 is ambiguous: .* a0b0 .*ranks 0-9 or 1-10 .*Format"
    assert re.search(refusal, stream(BOTH_WAYS + others)[0])
    assert stream(f'[Format "ICCS"]\n{BOTH_WAYS}{others}')[0] == ["a1b1"]
    assert read(BOTH_WAYS, "0-9")[0].moves == ["a1b1"]
    assert read(BOTH_WAYS, "1-10")[0].moves == ["a0b0"]


@pytest.mark.parametrize(("other", "move"), [(FROM_ZERO, "a1b1"), (FROM_ONE, "a0b0")])
@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_files_other_games_settle_its_ranks(stream, monkeypatch, other, move, encoding):
    monkeypatch.setattr(reading, "BLOCK", 2**12)
    monkeypatch.setattr(scanner, "LOOKAHEAD", 2**10)
    padding = f"; {'x' * 99}\n" * 400  # the first game is judged before the rest has been read
    text = BOTH_WAYS + IN_CHINESE + padding + other + BOTH_WAYS
    assert stream(text.encode(encoding)) == [[move], ["h2e2"], MOVES[:2], [move]]


@pytest.mark.parametrize(
    ("word", "result"), [("红胜", "1-0"), ("黑胜", "0-1"), ("和棋", "1/2-1/2")]
)
def test_a_result_that_is_the_only_chinese_in_a_gbk_file_is_read(read, word, result):
    for text in (ubb(result=word, movelist="7747"), f"1. h2e2 {word}"):
        assert read(text.encode("gbk"))[0].declared_result == result


def test_a_result_that_is_not_understood_gets_a_warning(read):
    for text in (ubb(result="綻吨", movelist="7747"), '[Result "綻吨"]\nh2e2'):
        assert "'綻吨' is not understood" in read(text)[0].warnings[0]


def test_dhtmlxq_may_set_up_the_pieces_and_let_black_begin(read):
    binit = "99999999399999999944059999999999" + "99999930405099999999999999999999"
    red, black = read(
        "A post; with {braces\n"
        + ubb(binit=binit, movelist="0545", comment1="a [b]kill[/b]", move_0_1_1="0504")
        + ubb(binit=binit, movelist="4041\n0545", result="和棋")
    )
    assert (red.start_fen, red.moves, red.reason) == (f"{MATE} w - - 0 1", ["a4e4"], "checkmate")
    assert (black.start_fen, black.declared_result) == (f"{MATE} b - - 0 1", "1/2-1/2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ubb(movelist="774770"), "four digits a move"),
        (ubb(movelist="77477046"), "ply 2: h9e3 is not legal"),
        (ubb(movelist="9747"), "97 is not a square"),
        (ubb(binit="0919", movelist="7747"), "binit needs 64 digits"),
        (ubb(binit="09" * 32), "two pieces on 09"),
        ("[DhtmlXQ_movelist]77477062", "never closed"),
        ('[Red "a"]\n1. h2e2 *\n' + ubb(movelist="7747"), "game 2: .* DhtmlXQ among other text"),
        ("标题: 残局\n初始局面:\n┌─┬─┐\n1. 炮二平五", "drawn as a diagram"),
        (XQSTUDIO.replace("车９平８", "车９平"), "ply 4: '车9平' is not a move"),
        (
            "标题: 甲\n1. 炮二平五 马8进7\n2. 马二进三 车9平8\n三. 车一平二 卒7进1\n4. 兵七进一",
            "has the number 4",
        ),
        ("1. Che3 Hg8 2. Hg4", "ply 3: Hg4 is not legal .* ranks from 1 to 10"),
        ("1. h3e3 h9g7", "ply 2: h9g7 is not legal"),
        ("1. Ce2", "Ce2 is ambiguous .* b2e2 or h2e2"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_record_in_a_new_form_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("tags", ['[Event "e"]\n[Red "r"]\n', ""], ids=["tagged", "untagged"])
@pytest.mark.parametrize(
    "bad",
    [
        "1. h2e2 h2e2 2. b0c2 1-0",
        "1. h2e2 oops 2. b0c2 b9c7 1-0",
        "1. h2e2 oops 2. b0c2 b9c7",
        "1. h2e2 ) h9g7 1-0",
        "1. h2e2 {lost h9g7 1-0",
        "1. h2e2 h9g7 1-0\n2. b0c2 b9c7",
        f"[FEN {MATE}]\n1. h2e2 1-0",
        "1. h2e2 h9\udcffg7 1-0",
    ],
    ids=ascii,
)
def test_a_bad_game_costs_only_itself(stream, tags, bad):
    games = ["1. c3c4 g6g5 0-1", bad, "1. b2e2 b9c7 *"]
    text = "".join(f"{tags}{game}\n\n" for game in games)
    before, refusal, after = stream(text.encode(errors="surrogateescape"))
    assert (before, "game 2: " in refusal, after) == (["c3c4", "g6g5"], True, ["b2e2", "b9c7"])


def test_an_unclosed_variation_ends_at_the_next_games_tags(stream):
    refusal, after = stream('[Event "a"]\n1. h2e2 (1. b2e2\n[Event "b"]\n1. c3c4')
    assert ("never closed" in refusal, after) == (True, ["c3c4"])


def test_a_large_file_is_read_in_less_memory_than_it_has_bytes(save):
    """Its first Chinese comes late, and blocks end in the middle of games and of comments."""
    game = '[Event "e"]\n1. h2e2 {' + ("x" * 999 + "\n") * 90 + "} h9g7 1-0\n"
    chinese = '[Red "柳大华"]\n1. 炮二平五 马8进7\n'
    path = save((game * 10 + chinese + game * 189 + chinese).encode("gbk"))
    reading.read_records(FIELD / "dpxq_footer.txt")  # loads the kernels and the decoder
    tracemalloc.start()
    try:
        games = reading.read_records(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [game.moves for game in games] == [MOVES[:2]] * 201
    assert games[-1].tags == {"Red": "柳大华"}
    assert peak < 8 * 2**20 < 16 * 2**20 < path.stat().st_size


def test_a_file_over_the_limit_is_refused_unread(save):
    with (path := save("h2e2")).open("r+b") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="over the limit of 1024 MB"):
        reading.read_records(path)


@pytest.mark.parametrize(
    "write", [xqf, cbr, lambda *game: cbl([cbr(*game)])], ids=["xqf", "cbr", "cbl"]
)
def test_a_binary_record_gives_its_moves_and_is_never_a_shorter_game_when_cut(read, write):
    data = write(MOVES, "柳大华")
    (game,) = read(data)
    assert (game.start_fen, game.moves, game.declared_result) == (START_FEN, MOVES, "1-0")
    assert game.tags["Red"] == "柳大华"
    end = len(data.rstrip(b"\0"))
    for size in range(end - 14, end - 1):
        with pytest.raises(InputError, match="cut short"):
            read(data[:size])
    rng = np.random.default_rng(0)
    for place in rng.integers(max(end - 2300, 0), end, size=40):
        with contextlib.suppress(InputError):
            assert read(data[:place] + rng.bytes(1) + data[place + 1 :])


@pytest.mark.parametrize("index_size", [128, 256])
def test_a_library_gives_the_games_that_cchess_finds_in_it(save, index_size):
    lines = [MOVES, ["c3c4", "g6g5"], ["b0c2"]]
    path = save(cbl([cbr(moves, comment="长" * 3000) for moves in lines], index_size))
    theirs = [game.dump_iccs_moves()[0] for game in cchess.read_from_cbl(path)["games"]]
    assert [game.moves for game in reading.read_records(path)] == theirs == lines


@pytest.mark.parametrize("write", [xqf, cbr])
def test_a_binary_record_may_have_as_many_moves_as_any_other(read, write):
    moves = ["h0g2", "h9g7", "g2h0", "g7h9"] * (MAX_HISTORY // 4)
    assert read(write(moves))[0].moves == moves
    with pytest.raises(InputError, match=f"over the limit of {MAX_HISTORY} moves"):
        read(write([*moves, "h0g2"]))


def test_a_librarys_title_page_is_no_game_and_old_bytes_are_no_moves(stream):
    page = bytearray(cbr([]))
    page[2120:2210] = bytes(90)  # the board
    bare = cbr([])[:-4] + bytes([1, 0, 0, 0])  # promises a comment, and ends
    assert stream(cbl([page, cbr([]), bare, cbr(MOVES)], filler=b"\x21")) == [[], [], MOVES]


def test_a_bad_game_in_a_library_costs_only_itself(stream):
    damaged = bytearray(cbr(MOVES))
    damaged[2076] = 99  # the result
    found = stream(cbl([cbr(["h2e2", "h7e6"]), damaged, cbr(MOVES)]))
    assert "game 1: ply 2: h7e6 is not legal" in found[0]
    assert ("game 2: it is damaged" in found[1], found[2]) == (True, MOVES)


@pytest.mark.parametrize(
    ("fen", "moves", "result"),
    [
        ("4k4/9/7C1/9/9/9/7r1/9/9/3K5 b", "e9f9" + " h7i7 h3i3 i7h7 i3h3" * 2, "1-0"),
        ("3k5/9/9/7R1/9/9/9/7c1/9/4K4 w", "e0f0" + " h2i2 h6i6 i2h2 i6h6" * 2, "0-1"),
        ("5k3/9/c8/9/9/R8/9/9/9/4K4 w", "e0d0 a7b7" + " a4b4 b7a7 b4a4 a7b7" * 2, "0-1"),
    ],
)
def test_a_chaser_loses_whatever_move_first_reached_the_cycle(fen, moves, result):
    game = replayed(fen, moves.split()).record({})
    assert (game.result, game.reason) == (result, "perpetual_chase")
