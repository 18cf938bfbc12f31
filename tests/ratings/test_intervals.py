import numpy as np
import pytest

import sparring
from sparring.ratings.elo import NO_BOUND, estimate
from sparring.ratings.intervals import student_interval
from sparring.ratings.winnings import mbb_estimate


def test_a_score_of_three_quarters_is_191_elo():
    assert estimate(np.array([[1, 0.5]] * 50)).elo == pytest.approx(190.85, abs=0.01)


@pytest.mark.parametrize("pairs", [5, 20, 100])
@pytest.mark.parametrize(
    ("chances", "linked"),
    [((0.5, 0, 0.5), 0), ((0.3, 0.4, 0.3), 1), ((0.02, 0.03, 0.95), 0), ((0.02, 0.9, 0.08), 0.5)],
)
def test_the_interval_covers_the_truth_even_when_a_pairs_games_are_alike(pairs, chances, linked):
    rng, truth = np.random.default_rng(0), chances[1] / 2 + chances[2]
    matches = rng.choice([0, 0.5, 1], (600, pairs, 2), p=chances)
    matches[..., 1] = np.where(rng.random((600, pairs)) < linked, matches[..., 0], matches[..., 1])
    intervals = np.array([estimate(points).score_interval for points in matches])
    assert ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean() >= 0.93


def test_a_clean_sweep_has_a_finite_elo_and_an_interval_with_width():
    sweep = estimate(np.ones((100, 2)))
    assert 0.95 < sweep.score_interval[0] < 0.98
    assert sweep.elo_interval[0] < sweep.elo <= sweep.elo_interval[1] == NO_BOUND


@pytest.mark.parametrize(("pairs", "most"), [(10, 0.985), (30, 0.975), (1000, 0.96)])
def test_the_interval_covers_the_mean(pairs, most):
    matches = np.random.default_rng(0).normal(0.5, 10, (3000, pairs, 1))
    intervals = np.array([mbb_estimate(row, 200)[1] for row in matches])
    assert 0.94 < ((intervals[:, 0] < 500) & (intervals[:, 1] > 500)).mean() < most


def test_a_bet_that_nobody_called_widens_the_interval_unless_nobody_ever_plays():
    blinds = np.random.default_rng(0).choice([-1, -0.5, 0.5, 1], (50, 2))
    calm, shoved, folded = (
        mbb_estimate(blinds, 200, put)[1] for put in [(2, 2), (200, 2), (200, 1)]
    )
    assert np.ptp(shoved) > 10 * np.ptp(calm)
    assert np.ptp(folded) <= np.ptp(calm)


def test_a_match_of_100_hands_holds_the_truth_as_often_as_it_says():
    truth, held = 4930, 0  # from 200,000 hands, give or take 150
    for seed in range(300):
        low, high = sparring.match("equity", "random", games=100, seed=seed).interval
        held += low <= truth <= high
    assert held >= 0.93 * 300


def test_students_interval_has_the_tables_width_even_for_two_values():
    assert student_interval(0, 1, 1) == pytest.approx((-12.706, 12.706), abs=0.001)


def test_too_few_hands_say_nothing():
    assert mbb_estimate(np.ones((2, 2)), 200) == (1000, [-200_000, 200_000])
