from types import SimpleNamespace

import pytest

import sparring
from sparring.games.player import seat_sign
from sparring.games.registry import find_game
from sparring.games.turn import Appraisal
from sparring.matches.move_costs import MoveJudge
from sparring.xiangqi.records.replay import replayed
from sparring.xiangqi.review import review_game
from tests.builders import holdem_model
from tests.commands import command, command_json

# Black's third move allows a mate by the two cannons, which Black could have prevented.
BLUNDERED = """[Red "张三"]
[Black "李四"]
[Result "1-0"]

1. 炮二平五 卒１进１
2. 炮五进四 卒１进１
3. 炮八进二 卒１进１
4. 炮八平五 1-0
"""
MOVES = ["h2e2", "a6a5", "e2e6", "a5a4", "b2b4", "a4a3", "b4e4"]
SHUFFLE = "b0c2 b9c7 c2b0 c7b9 "


@pytest.fixture
def judge(untrained):
    return f"{untrained}:movetime=10"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "mine.pgn"
    path.write_bytes(BLUNDERED.encode("gbk"))
    return path


@pytest.mark.parametrize("search", ["movetime=150", "simulations=400"])
def test_a_planted_blunder_is_found_in_a_gbk_file_of_chinese_moves(file, untrained, search):
    (game,) = command_json("review", file, "--judge", f"{untrained}:{search}")["games"]
    assert (game["red"], game["black"], game["result"]) == ("张三", "李四", "1-0")
    assert [move["move"] for move in game["moves"]] == MOVES
    worst = max(game["moves"], key=lambda move: move["loss"])
    assert (worst["ply"], worst["number"], worst["side"]) == (5, 3, "Black")
    assert (worst["value"], worst["verdict"]) == (-1, "blunder")
    assert worst["line"][0] == worst["better"] != "a4a3"
    assert len(worst["line"]) > 1
    replayed("", MOVES[:5] + worst["line"])  # it raises unless the line is legal
    after_better = sparring.load(untrained).analyze([*MOVES[:5], worst["better"]], simulations=64)
    assert after_better.moves[0].proof != "win"
    mate = game["moves"][-1]
    assert (mate["value"], mate["loss"], mate["better"], mate["line"]) == (1, 0, "", [])


def test_the_text_shows_each_mistake_with_its_better_line_in_the_notation_asked(file, untrained):
    judge = f"{untrained}:simulations=400"
    lines = command("review", file, "--judge", judge, "--notation", "chinese").stdout.splitlines()
    assert lines[0] == "game 1: 张三 against 李四, 1-0"
    at = next(
        n for n, line in enumerate(lines) if line.startswith("  3...  卒１进１  Black's blunder")
    )
    assert lines[at].endswith("to -1.00")
    label, *better = lines[at + 1].split()
    assert label == "better:" and not "".join(better).isascii()
    replayed("", MOVES[:5] + better)


def test_python_gives_the_keys_of_the_command_and_reports_its_progress(file, judge):
    shares = []
    result = sparring.review(file, judge=sparring.load(judge), on_progress=shares.append).to_dict()
    printed = command_json("review", file, "--judge", judge)
    assert result.keys() == printed.keys()
    assert result["games"][0]["moves"][0].keys() == printed["games"][0]["moves"][0].keys()
    assert shares == sorted(shares) and 0.5 <= shares[-1] <= 1


def test_a_game_that_plays_on_past_a_repetition_is_reviewed_to_its_end(tmp_path, untrained):
    (tmp_path / "long.pgn").write_text(SHUFFLE * 3 + "h2e2")
    for search in ("movetime=2", "simulations=8"):
        (game,) = sparring.review(tmp_path / "long.pgn", judge=f"{untrained}:{search}").games
        assert [move.ply for move in game.moves] == list(range(13))


def test_moves_are_numbered_as_the_record_does_when_black_begins(tmp_path, judge):
    fen = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C4/9/RNBAKABNR b - - 0 12"
    (tmp_path / "black.pgn").write_text(f'[FEN "{fen}"]\n\n12. ... H8+7 13. H2+3 R9.8 *\n')
    (game,) = sparring.review(tmp_path / "black.pgn", judge=judge, notation="wxf").games
    numbered = [(move.number, move.side, move.move) for move in game.moves]
    assert numbered == [(12, "Black", "H8+7"), (13, "Red", "H2+3"), (13, "Black", "R9.8")]


def test_a_chosen_game_is_reviewed_although_another_is_damaged(tmp_path, judge):
    path = tmp_path / "two.pgn"
    path.write_text('[Red "a"]\n\n1. h2e3 *\n\n[Red "b"]\n\n1. 炮二平五 *\n', "utf-8")
    assert "game 1: ply 1" in command("review", path, "--judge", judge, status=2).stderr
    (game,) = command_json("review", path, "--judge", judge, "--game", 2)["games"]
    assert (game["number"], game["red"]) == (2, "b")
    refusal = command("review", path, "--judge", judge, "--game", 3, status=2).stderr
    assert "has 2 games, so no game 3" in refusal


def test_too_many_games_and_a_judge_of_another_game_are_refused(tmp_path, file, judge):
    (tmp_path / "many.pgn").write_text('[Red "a"]\n\n1. 炮二平五 *\n\n' * 201, "utf-8")
    with pytest.raises(sparring.InputError, match="over 200 games; choose some with --game"):
        sparring.review(tmp_path / "many.pgn", judge=judge)
    (tmp_path / "poker.safetensors").write_bytes(holdem_model().encode())
    with pytest.raises(sparring.InputError, match="review is for xiangqi"):
        sparring.review(file, judge=tmp_path / "poker.safetensors")


def test_analyze_takes_any_notation(untrained):
    agent = sparring.load(untrained)
    plain = agent.analyze(["h2e2", "h9g7"], simulations=16)
    assert agent.analyze(["炮二平五", "马８进７"], simulations=16) == plain
    assert agent.analyze(["C2.5", "H8+7"], simulations=16) == plain


@pytest.mark.parametrize("effort", [{"simulations": 400}, {"movetime": 200}])
def test_analyze_gives_several_legal_lines_with_a_value_for_each(untrained, effort):
    agent = sparring.load(untrained)
    for options, count in (({}, 3), ({"lines": 5}, 5), ({"lines": 1}, 1)):
        moves = agent.analyze(["h2e2"], **effort, **options).moves
        assert [bool(move.line) for move in moves[: count + 1]] == [True] * count + [False]
        assert len(moves[0].line) > 1
        for move in moves[:count]:
            assert move.line[0] == move.move and -1 <= move.value <= 1
            replayed("", ["h2e2", *move.line])


def test_a_swing_that_the_judge_did_not_foresee_is_a_turning_point():
    class Shortsighted:
        """It would play the game's own moves, and sees only at the third that Red has won."""

        games_at_once = 1

        def appraise(self, turn):
            ply = len(turn.env.plies(0)) - 1
            for_red = 0.9 if ply >= 3 else 0.0
            return [Appraisal(for_red * seat_sign(ply % 2), (played.actions[ply],))]

    played, game = replayed("", MOVES), find_game("xiangqi")
    model = SimpleNamespace(game=game, player=lambda seat: Shortsighted())
    record = replayed("", MOVES[:5]).record({})
    moves = review_game(MoveJudge(lambda _: model, ""), record, 1, "iccs", lambda _: None).moves
    assert [move.verdict for move in moves] == ["", "", "turning point", "", ""]
    assert (moves[2].before, moves[2].value, moves[2].loss) == (0, 0.9, 0)


def test_games_are_chosen_by_lists_and_spans_and_one_without_moves_is_refused(tmp_path, judge):
    path = tmp_path / "five.pgn"
    path.write_bytes(('[Red "a"]\n\n1. C2.5 *\n\n' * 4 + '[Red "b"]\n\n*\n').encode("utf-16-le"))
    words = "review", path, "--judge", judge, "--encoding"
    assert "give --encoding utf-16-le" in command(*words, "utf-16", status=2).stderr
    games = command_json(*words, "utf-16-le", "--game", "1,3-4")["games"]
    assert [game["number"] for game in games] == [1, 3, 4]
    assert "no moves to review" in command(*words, "utf-16-le", "--game", 5, status=2).stderr
