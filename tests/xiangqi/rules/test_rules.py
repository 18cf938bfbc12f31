import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.errors import InputError
from sparring.games.random_play import random_moves
from sparring.xiangqi.rules.game import Xiangqi
from sparring.xiangqi.rules.moves import perft
from sparring.xiangqi.rules.notation import START_FEN, format_fen, parse_fen
from tests.builders import random_env
from tests.known import cases

GAME = Xiangqi()
ROW = np.zeros(1, np.int32)
SHUFFLE = ["b0c2", "b9c7", "c2b0", "c7b9"]


def judge(fen, moves):
    env = GAME.env(1)
    env.set_up(0, fen, moves)
    now = env.observe(ROW)
    for_red = now.results[0] * (1 - 2 * now.players[0])
    result = ("1/2-1/2", "1-0", "0-1")[for_red] if now.endings[0] else "*"
    legal = sorted(env.move_text(0, move) for move in now.moves.tolist())
    return result, GAME.endings[now.endings[0]] or None, legal


@pytest.mark.parametrize("case", cases("perft"), ids=lambda case: case["fen"][:20])
def test_perft_gives_the_published_counts(case):
    board = parse_fen(case["fen"]).view
    assert {depth: perft(board, int(depth)) for depth in case["counts"]} == case["counts"]


@pytest.mark.parametrize("case", cases("rules"), ids=lambda case: case["name"])
def test_known_positions_get_the_known_verdict(case):
    expected = (case["result"], case["reason"], case["legal_moves"])
    assert judge(case["fen"], case["moves"]) == expected


def test_mate_comes_before_the_clock():
    assert judge("3aka3/9/9/9/4C4/C8/9/9/9/3K5 w - - 119 90", ["a4e4"])[:2] == ("1-0", "checkmate")


def test_a_record_may_play_on_past_a_repetition_and_the_clock():
    assert judge("", SHUFFLE * 200)[1] == "no_capture_limit"
    assert judge("", [*SHUFFLE * 200, "h2h9"])[1] is None


@pytest.mark.parametrize("before", range(60, 66))
def test_a_repetition_is_seen_wherever_the_history_is_shortened(before):
    moves = [*SHUFFLE * before, "h2h9", "i9h9", *SHUFFLE * 2]
    assert judge("", moves[:-1])[1] is None
    assert judge("", moves)[1] == "repetition"


def test_peeking_agrees_with_playing_and_changes_nothing():
    rng, rows = np.random.default_rng(0), np.arange(64, dtype=np.int32)
    peeked, played = GAME.env(64), GAME.env(64)
    paths = np.zeros((64, 6), np.uint16)
    for depth in range(6):
        paths[:, depth] = random_moves(played.observe(rows), rng)
        played.play(rows, paths[:, depth].copy())
    ahead, there = peeked.observe_after(rows, paths, np.full(64, 6, np.int32)), played.observe(rows)
    assert np.array_equal(ahead.observations, there.observations)
    assert np.array_equal(ahead.moves, there.moves)
    assert format_fen(peeked.setup(5)) == START_FEN


@pytest.mark.parametrize(
    "fen",
    [
        START_FEN.split()[0],
        START_FEN.replace(" w - - 0 1", " r"),
        START_FEN.replace("n", "h").replace("N", "H").replace("b", "e").replace("B", "E"),
        f"  {START_FEN}\r\n",
    ],
)
def test_fen_dialects_mean_the_same(fen):
    assert format_fen(parse_fen(fen)) == START_FEN


@pytest.mark.parametrize(
    ("fen", "cause"),
    [
        ("hello", "10 ranks"),
        ("3k5/9/9/9/9/9/9/9/9/4K5 w", "has 10 files"),
        ("3k5/9/9/9/9/9/9/9/9/4Q4 w", "'Q' is not a piece"),
        ("3k5/9/9/9/9/9/9/9/9/9 w", "Red has no general"),
        ("k8/9/9/9/9/9/9/9/9/4K4 w", "Black's general cannot stand on a9"),
        ("3k5/9/9/9/9/9/9/9/RRR6/4K4 w", "3 chariots"),
        ("3k5/9/9/9/9/9/9/9/P8/4K4 w", "soldier cannot stand on a1"),
        ("4k4/9/9/9/9/9/9/9/9/4K4 w", "face each other"),
        ("3k5/9/9/9/9/9/9/9/3R5/4K4 w", "could capture the general"),
        ("3k5/9/9/9/9/9/9/9/9/4K4 x", "side to move"),
        ("3k5/9/9/9/9/9/9/9/9/4K4 w - - -3 1", "should end like"),
    ],
)
def test_a_bad_fen_is_refused_with_its_cause(fen, cause):
    with pytest.raises(InputError, match=cause):
        parse_fen(fen)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.integers(0, len(START_FEN)), st.integers(0, 3), st.text("rnbakcpRNBAKCP19/ -w", max_size=3)
)
def test_a_damaged_fen_is_refused_or_round_trips(at, cut, insert):
    try:
        setup = parse_fen(START_FEN[:at] + insert + START_FEN[at + cut :])
    except InputError as error:
        assert str(error).startswith("bad FEN")
    else:
        assert np.array_equal(parse_fen(format_fen(setup)).board, setup.board)


def test_an_illegal_move_is_named_with_its_ply():
    with pytest.raises(InputError, match="ply 2: h2e2 is not legal for Black"):
        judge("", ["b2e2", "h2e2"])


def test_the_moves_said_to_win_at_once_are_those_that_leave_no_reply():
    mates = 0
    for plies in (40, 120, 240):
        env, rows = random_env(GAME, 3000, plies, seed=plies)
        now = env.observe(rows)
        owners = np.repeat(rows, now.counts)
        after = env.observe_after(owners, now.moves.reshape(-1, 1), np.ones_like(owners))
        said, checkmates = GAME.winning_moves(now), after.endings == GAME.endings.index("checkmate")
        assert (after.counts[said] == 0).all()
        assert said[checkmates].all()
        mates += said.sum()
    assert mates > 100
