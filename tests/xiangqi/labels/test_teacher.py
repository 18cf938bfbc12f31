import numpy as np
import pytest

from sparring.algorithms.alphazero.samples import checked_samples
from sparring.errors import UnavailableError
from sparring.games.game import ROW
from sparring.xiangqi.labels.endings import set_up_endings
from sparring.xiangqi.labels.teacher import IDLE_PLIES, Teacher
from sparring.xiangqi.rules.game import Xiangqi, XiangqiEnv
from sparring.xiangqi.rules.notation import format_fen, parse_fen
from tests.builders import random_env, tiny_model, tiny_settings
from tests.known import cases


class Watched:
    """A predictor whose weights can be swapped, and that notes which of them it sent whole."""

    def __init__(self, fails_every=0):
        self.predictor, self.sent, self.calls = tiny_model().predictor(), [], 0
        self.fails_every = fails_every

    def predict(self, model, inputs):
        self.calls += 1
        if self.fails_every and self.calls % self.fails_every == 0:
            raise UnavailableError("down")
        answer = self.predictor.predict(model, inputs)
        self.sent += [answer.version] * bool(answer.outputs)
        return answer


def teacher(*changes, predictor=None):
    search = tiny_settings(*changes).search
    return Teacher(search, predictor or Watched(), np.random.default_rng(0))


def label(by, fen):
    (env := XiangqiEnv(1)).set_up(0, fen, [])
    ply = by.choose(env, ROW, env.observe(ROW))
    return env.move_text(0, int(ply.moves[ply.policy.argmax()])), ply.values[0]


def test_a_mate_is_labelled_as_won_with_the_move_that_gives_it():
    by = teacher("search.simulations=200", "search.root_moves=128")
    mates = [case for case in cases("mates") if case["mate_in"] == 1]
    assert mates
    for case in mates:
        move, value = label(by, case["fen"])
        assert move in case["solutions"]
        assert value > 0.999


def test_a_position_without_a_capture_for_long_counts_as_drawn():
    fen = "2bakab2/9/7r1/9/9/9/1R7/9/9/3K5 w - - {} 90"
    assert label(teacher(), fen.format(0))[1] != 0
    assert label(teacher(), fen.format(IDLE_PLIES))[1] == 0


@pytest.mark.parametrize("share", [0, 1])
def test_the_target_is_the_best_move_even_where_another_is_played(share):
    env, rows = random_env(Xiangqi(), 50, plies=20)
    roots = env.observe(rows)
    ply = teacher(f"search.random_moves={share}").choose(env, rows, roots)
    assert np.array_equal(ply.strayed, ply.played != ply.moves[ply.policy == 1])
    assert ply.strayed.mean() == pytest.approx(share, abs=0.2)
    legal = np.split(roots.moves, roots.counts.cumsum()[:-1])
    assert all(move in moves for move, moves in zip(ply.played, legal, strict=True))


def test_weights_are_fetched_once_a_version_and_the_old_ones_leave_no_trace():
    fen, predictor = "2bakab2/9/7r1/9/9/9/1R7/9/9/3K5 w", Watched()
    exact = "search.root_moves=128", "search.simulations=50"
    by = teacher(*exact, predictor=predictor)
    first = label(by, fen)
    label(by, fen)
    predictor.predictor = tiny_model(version=2, seed=1).predictor()
    second = label(by, fen)
    assert predictor.sent == [1, 2]
    assert first != second == label(teacher(*exact, predictor=predictor), fen)


def test_a_long_step_keeps_asking_inference_so_that_a_replica_can_stop():
    env, rows = random_env(Xiangqi(), 3, plies=4)
    by = teacher("search.simulations=20000", "selfplay.games=3", predictor=Watched(fails_every=2))
    with pytest.raises(UnavailableError):
        by.choose(env, rows, env.observe(rows))


def test_self_play_goes_on_through_outages_and_shows_only_games_from_the_start():
    algorithm = tiny_settings("selfplay.ending_share=0.5").build_algorithm()
    actor, chunks, failures = algorithm.actor(Watched(fails_every=7), [0]), [], 0
    for _ in range(80):
        try:
            chunks += filter(None, [actor.step()])
        except UnavailableError:
            failures += 1
    assert failures > 10
    samples = [checked_samples(algorithm.game, chunk.arrays, check_sums=True) for chunk in chunks]
    pieces = np.concatenate([np.count_nonzero(s.observations[:, :90], axis=1) for s in samples])
    assert 0.3 < np.mean(pieces <= 17) < 0.7
    shown = [chunk.arrays["game"] for chunk in chunks if "game" in chunk.arrays]
    assert 0 < len(shown) < len(chunks)
    for game in shown:
        env = XiangqiEnv(1)
        for action in game:
            assert action in env.observe(ROW).moves
            env.play(ROW, action[None])


def test_random_endings_are_positions_that_a_user_could_type():
    env, rows = XiangqiEnv(300), np.arange(300, dtype=np.int32)
    set_up_endings(env, rows, np.random.default_rng(0))
    boards = np.array([parse_fen(format_fen(env.setup(row))).board for row in rows])
    assert len(np.unique(np.sort(boards), axis=0)) > 250
    assert np.mean(np.sign(boards.sum(axis=1))) == pytest.approx(0, abs=0.2)
