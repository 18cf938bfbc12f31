import numpy as np
import pytest

from sparring.errors import InputError
from sparring.games.registry import load_game
from tests.commands import command

ROW = np.zeros(1, np.int32)


def test_a_finished_game_reports_its_winner():
    env = load_game("connect_four").env(1)
    env.set_up(0, "", ["x0", "o1", "x0", "o1", "x0", "o1", "x2", "o1"])
    now = env.observe(ROW)
    assert (now.endings[0], now.counts[0], now.players[0], now.results[0]) == (1, 0, 0, -1)


def test_an_illegal_move_lists_the_legal_ones():
    with pytest.raises(InputError, match=r"ply 2: 'x0' is not legal; legal moves: o0, o1"):
        load_game("connect_four").env(1).set_up(0, "", ["x0", "x0"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kuhn_poker", "hidden information"),
        ("backgammon", "chance events"),
        ("catch", "not for two players"),
        ("conect_four", "did you mean connect_four"),
        ("connect_four(colour=1)", "Unknown parameter 'colour'"),
    ],
)
def test_an_unsuitable_game_is_refused_with_the_reason(name, cause, capfd):
    with pytest.raises(InputError, match=cause):
        load_game(name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["mancala", "oware"])
def test_the_sparse_network_is_refused_a_game_of_counts(name, tmp_path):
    words = "train", "connect_four", "--set", f"game={name}", "--run", tmp_path / "run"
    assert "network.kind=resnet" in command(*words, status=2).stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["connect_four", "chess", "othello", "go(board_size=9)"])
def test_a_board_of_pieces_is_no_game_of_counts(name):
    assert not load_game(name).encoding.has_counts()
