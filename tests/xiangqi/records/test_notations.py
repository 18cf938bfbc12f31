import contextlib
import unicodedata

import cchess
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.xiangqi.records.replay import NOTATIONS, Replay
from sparring.xiangqi.rules.notation import START_FEN, format_fen, parse_fen
from tests.known import sized

TWO_FILES = "3k5/9/2P3P2/2P3P2/9/9/9/9/9/4K4 w"
CROWDED = [
    TWO_FILES,
    "3k5/9/2P3P2/2P3P2/2P6/9/9/9/9/4K4 w",
    "2Pk5/2P6/2P6/2P6/2P6/9/9/9/9/4K4 b",
    "3k5/9/9/9/9/6p2/6p2/6p2/6p2/4K4 b",
]


def positions(count):
    rng = np.random.default_rng(0)
    while True:
        replay = Replay(rng.choice([*CROWDED, *[""] * 4]))
        while not replay.now.endings[0] and len(replay.moves) < (
            150 if "r" in replay.start_fen else 12
        ):
            yield replay
            if not (count := count - 1):
                return
            replay.take(int(rng.choice(replay.now.moves)))


def test_every_legal_move_of_random_positions_round_trips_through_each_notation():
    for replay in positions(sized(10_000)):
        for action in replay.now.moves.tolist():
            for notation in NOTATIONS:
                text = unicodedata.normalize("NFKC", replay.text_of(action, notation))
                assert replay.action_of(text) == action, (replay.start_fen, replay.moves, text)


def test_chinese_agrees_with_cchess_where_no_two_of_a_kind_share_a_file():
    compared = 0
    for replay in positions(300):
        board = cchess.ChessBoard(format_fen(replay.env.setup(0)))
        for action in replay.now.moves.tolist()[::5]:
            ours = replay.text_of(action, "chinese")
            theirs = board.copy().move_iccs(replay.text_of(action, "iccs")).to_text()
            if not {ours[0], theirs[0]} & set("前中后一二三四五"):
                compared += 1
                assert unicodedata.normalize("NFKC", ours) == unicodedata.normalize("NFKC", theirs)
    assert compared > 500


@pytest.mark.parametrize(
    ("fen", "move", "texts"),
    [
        ("", "b0c2", "马八进七 傌八進七 H8+7 N8+7 h8+7"),
        ("", "h2e2", "炮二平五 砲2平5 C2.5 C2=5"),
        (TWO_FILES, "c7c8", "前七进一 三兵进一 前兵七进一 +7+1 17+1 Pc+1 +P7+1"),
        (TWO_FILES, "g6f6", "后三平四 後三平四 二兵平四 -3.4 23.4 Pb=4"),
        (CROWDED[1], "c6b6", "中七平八 四兵平八 中兵平八 27.8 P..8"),
        (CROWDED[3], "g2f2", "二卒平6 Pb.6"),
        ("3k5/9/9/R8/9/9/R8/9/9/4K4 w", "a6b6", "前车平八 车前平八 R+.8 +R.8"),
        ("3k5/9/9/R8/9/9/R8/9/9/4K4 w", "a6a9", "车九进三 R9+3"),
    ],
)
def test_the_styles_in_use_name_the_same_move(fen, move, texts):
    replay = Replay(fen)
    assert {replay.action_of(text) for text in texts.split()} == {replay.action_of(move)}


def test_soldiers_doubled_on_two_files_each_have_their_own_words():
    replay = Replay(TWO_FILES)
    texts = {replay.text_of(action, "chinese") for action in replay.now.moves.tolist()}
    assert len(texts) == len(replay.now.moves) == 12
    with pytest.raises(InputError, match="ambiguous"):
        replay.action_of("前兵进一")


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(
    st.integers(0, len(START_FEN)), st.integers(0, 9), st.text(max_size=3) | st.text("kKrP19/ wb")
)
def test_a_damaged_fen_is_refused_or_is_a_position(at, cut, insert):
    with contextlib.suppress(InputError):
        fen = format_fen(parse_fen(START_FEN[:at] + insert + START_FEN[at + cut :]))
        assert Replay(fen).start_fen == fen
