import numpy as np
import pytest

from sparring.algorithms.alphazero.samples import checked_samples
from sparring.algorithms.alphazero.trajectories import td_targets
from sparring.errors import UnavailableError
from sparring.runs.sources import read_overrides
from tests.builders import BY_TREE, Flat, tiny_settings


def play(*changes, preset="xiangqi", steps=40, predictor=None):
    settings = tiny_settings(BY_TREE, *changes, preset=preset)
    algorithm = settings.build_algorithm()
    actor = algorithm.actor(predictor or Flat(), [0])
    return algorithm.game, [finished for _ in range(steps) if (finished := actor.step())]


def test_td_targets_follow_the_recipe():
    # G = -0.8 G' + 0.2 estimate, from the mated side's -1 backwards.
    last = -0.8 * -1 + 0.2 * 0.5
    middle = -0.8 * last + 0.2 * -0.25
    expected = [-0.8 * middle + 0.2 * 0.1, middle, last]
    targets = td_targets(np.array([0.1, -0.25, 0.5]), np.array([0, 1, 0]), 1, np.full(3, 0.8))
    assert targets == pytest.approx(expected)


def test_nothing_after_a_move_that_only_explores_reaches_the_targets_before_it():
    estimates, players = np.array([0.1, -0.25, 0.5]), np.array([0, 1, 0])
    won, lost = (td_targets(estimates, players, end, np.array([0.8, 0, 0.8])) for end in (1, -1))
    assert won[:2] == lost[:2] == pytest.approx([0.8 * 0.25 + 0.2 * 0.1, -0.25])
    assert won[2] > 0 > lost[2]


@pytest.mark.parametrize("method", ["gumbel", "puct"])
@pytest.mark.parametrize("preset", ["xiangqi", "connect_four"])
def test_self_play_makes_samples_that_the_learner_accepts_from_the_first_plies(method, preset):
    game, chunks = play(f"search.method={method}", preset=preset)
    assert chunks[0].samples <= 3 * chunks[0].games
    assert sum(chunk.samples for chunk in chunks) > 32 * 40 / 2
    for chunk in chunks:
        assert len(checked_samples(game, chunk.arrays, check_sums=True).counts) == chunk.samples


def test_with_lambda_one_the_target_is_the_games_result_for_the_mover():
    _, chunks = play("selfplay.td_lambda=1", "selfplay.max_plies=42", preset="connect_four")
    decided = [c.arrays for c in chunks if c.games == 1 and c.arrays["results"][0]]
    assert len(decided) > 3
    for game in decided:
        movers = 1 - 2 * game["observations"][:, -1]
        assert np.array_equal(game["values"], movers * game["results"][0])
        assert game["values"][-1] == 1


def test_a_longer_game_is_played_to_its_end_on_the_connect_four_preset():
    changes = ["game=othello", "selfplay.games=4", "search.simulations=1"]
    actor = read_overrides("connect_four", changes).fresh().build_algorithm().actor(Flat(), [0])
    endings = [chunk.arrays["endings"] for _ in range(200) if (chunk := actor.step())]
    after_the_first_games = np.concatenate(endings)[4:]
    assert len(after_the_first_games) >= 4
    assert after_the_first_games.all()


def test_a_game_that_is_cut_off_ends_on_the_searchs_value_whatever_its_material():
    _, chunks = play("selfplay.material_weight=0.5", "search.simulations=1")
    cut_off = [chunk.arrays for chunk in chunks if not chunk.arrays["endings"].any()]
    assert any(np.sign(arrays["observations"][:, :90]).sum(axis=1).any() for arrays in cut_off)
    assert not any(arrays["values"].any() for arrays in cut_off)


def test_a_step_that_inference_interrupts_can_be_taken_again():
    class Flaky(Flat):
        calls = 0

        def predict(self, model, inputs):
            self.calls += 1
            if self.calls % 7 == 0:
                raise UnavailableError("down")
            return super().predict(model, inputs)

    algorithm = tiny_settings(BY_TREE).build_algorithm()
    actor, samples, failures = algorithm.actor(Flaky(), [0]), 0, 0
    for _ in range(60):
        try:
            if chunk := actor.step():
                samples += len(
                    checked_samples(algorithm.game, chunk.arrays, check_sums=True).counts
                )
        except UnavailableError:
            failures += 1
    assert failures > 10
    assert samples > 500
