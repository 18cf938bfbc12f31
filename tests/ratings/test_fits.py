import math

import choix
import numpy as np
import pytest

from benchmarks.simulated import Style, coverage, round_robin, sequential_tests
from sparring.errors import InputError
from sparring.ratings.bradley_terry import PairScores, fit_ratings
from sparring.ratings.sprt import Sprt, parse_sprt
from sparring.runs.milestones import Milestones
from sparring.runs.ratings import read_ratings
from sparring.training.evaluator.elo_curve import elo_curve
from sparring.training.evaluator.rating import ladder_step
from sparring.v1.results_pb2 import MatchResult, Rating
from tests.known import unpacked


def test_ratings_agree_with_choix_on_the_same_games():
    elos = [0, 120, -200, 350, 40]
    pairings = round_robin(elos, 400, Style(draws=0.3), np.random.default_rng(1))
    points = np.zeros((len(elos), len(elos)))
    for a, b, scores in pairings:
        points[a, b] = np.dot(scores, np.arange(5)) / 2
        points[b, a] = 400 - points[a, b]
    theirs = choix.ilsr_pairwise_dense(points) * 400 / math.log(10)
    ours = fit_ratings(pairings, anchor=2)
    assert [ours[n].elo for n in range(5)] == pytest.approx(theirs - theirs[2], abs=2)


@pytest.mark.parametrize("style", [Style(draws=0.6), Style(draws=0.2, linked=0.8)])
def test_intervals_hold_the_truth_however_a_pairs_games_are_related(style):
    assert 0.92 <= coverage([0, 150, -100], 40, style, tournaments=250) <= 0.98


def test_a_player_that_wins_or_loses_every_game_has_a_finite_rating_that_is_a_bound():
    sweep, even = [0, 0, 0, 0, 50], [10, 10, 10, 10, 10]
    ratings = fit_ratings(
        [PairScores(1, 0, sweep), PairScores(0, 2, sweep), PairScores(0, 3, even)], 0
    )
    assert [ratings[n].bound for n in range(4)] == ["", "lower", "upper", ""]
    assert ratings[1].elo == pytest.approx(400 * math.log10(100.5 / 0.5), abs=0.1)
    assert 400 < ratings[1].interval[0] < ratings[1].elo < ratings[1].interval[1] < 3000


def test_a_player_that_no_game_links_to_the_anchor_has_no_rating():
    assert fit_ratings(
        [PairScores(0, 1, [1, 0, 0, 0, 1]), PairScores(2, 3, [1] * 5)], 1
    ).keys() == {0, 1}


def test_any_results_give_finite_intervals_that_hold_their_ratings():
    rng = np.random.default_rng(0)
    for _ in range(60):
        elos = rng.normal(0, rng.choice([50, 2000]), rng.integers(2, 7))
        pairings = round_robin(elos, rng.choice([2, 10, 10_000]), Style(rng.choice([0, 1])), rng)
        for elo, (low, high), _ in fit_ratings(pairings, 0).values():
            assert -20_000 < low <= elo <= high < 20_000


def test_the_sequential_test_keeps_its_error_rates():
    sprt, style = Sprt(0, 80, alpha=0.05, beta=0.1), Style(draws=0.3, linked=0.3)
    assert 0.01 < sequential_tests(sprt, 0, style, 400)[0] < 0.07
    assert 0.87 < sequential_tests(sprt, 80, style, 400)[0] < 0.98


@pytest.mark.parametrize("terms", ["5", "a,b", "10,0", "0,nan", "0,5,0,0.05", "0,5,0.05", 7])
def test_a_wrong_sequential_test_is_refused(terms):
    with pytest.raises(InputError, match=r"ELO0|error rates"):
        parse_sprt(terms)


def test_the_elo_curve_rises_after_its_outside_opponents_are_swept():
    def match(opponent, scores):
        return MatchResult(b=opponent, score=0.5, pair_scores=scores)

    won, swept = [1, 0, 8, 0, 11], [0, 0, 0, 0, 20]
    ratings = [Rating(version=2, matches=[match("greedy", [5] * 5), match("first (v1)", won)])]
    for version in range(3, 8):
        matches = [match("greedy", swept), match(f"milestone (v{version - 1})", won)]
        ratings.append(Rating(version=version, matches=matches))
    curve = elo_curve(ratings)
    assert [point.version for point in curve.versions] == list(range(2, 8))
    assert np.diff([0, *(point.elo for point in curve.versions)]).min() > 150
    assert [opponent.player for opponent in curve.opponents] == ["greedy"]


def test_a_run_that_a_release_stored_gets_a_curve_from_its_ratings(tmp_path):
    ratings = read_ratings(unpacked("xiangqi", tmp_path) / "evaluator")
    assert {point.version for point in elo_curve(ratings).versions} == {r.version for r in ratings}


@pytest.mark.parametrize(
    ("played", "score", "step"),
    [
        ("x", 1, "a"),
        ("a", 0.7, "b"),
        ("b", 0.5, "b"),
        ("b", 0.1, "a"),
        ("c", 1, "c"),
        ("a", 0, "a"),
    ],
)
def test_the_ladder_is_climbed_after_a_clear_win(played, score, step):
    assert ladder_step(["a", "b", "c"], Rating(matches=[MatchResult(b=played, score=score)])) == [
        step
    ]


def test_milestones_are_spaced_geometrically_within_their_budget(tmp_path):
    roomy, tight = Milestones(tmp_path), Milestones(tmp_path / "tight")
    tight.path.parent.mkdir()
    for version in (v for v in range(1, 1000) if v != 21):
        roomy.offer(version, b"x", budget_mb=1)
        tight.offer(version, bytes(2**18), budget_mb=1)
    assert list(roomy.paths()) == [1, 2, 3, 5, 8, 13, 22, 34, 55, 89, 144, 233, 377, 610, 987]
    first, *_, last = kept = list(tight.paths())
    assert (first, len(kept), last) == (1, 4, 987)
    assert np.diff(np.log(kept)).max() < math.log(60)
