"""The choice of a run's best version, on simulated runs."""

import numpy as np
import pytest

from benchmarks.simulated import Style, pair_chances
from sparring.training.evaluator.promotion import beats_the_best
from sparring.v1.results_pb2 import MatchResult, Rating

ERROR = 150  # of a match in hold'em, in mbb/hand


def board_matches(lead, best, strength, rng):
    def match(opponent, elo):
        scores = rng.multinomial(20, pair_chances(elo, Style(draws=0.2))).tolist()
        return MatchResult(b=opponent, score=0.5, pair_scores=scores)

    return [match("greedy", strength), match(f"best (v{best})", lead)]


def poker_matches(lead, best, strength, rng):
    mean = rng.normal(lead, ERROR)
    interval = [mean - 1.96 * ERROR, mean + 1.96 * ERROR]
    return [MatchResult(b=f"best (v{best})", mbb_per_hand=mean, interval=interval)]


def bests(matches, strengths, rng):
    """After each rating. Version 0 is the first best."""
    ratings, best = [], 0
    for version, strength in list(enumerate(strengths))[1:]:
        played = matches(strength - strengths[best], best, strength, rng)
        ratings.append(Rating(version=version, matches=played))
        best = version if beats_the_best(ratings, best) else best
        yield best


@pytest.mark.parametrize("matches", [board_matches, poker_matches])
def test_a_version_that_is_merely_equal_is_seldom_promoted(matches):
    rng = np.random.default_rng(0)
    promotions = [len(set(bests(matches, [0] * 11, rng)) - {0}) for _ in range(40)]
    assert sum(promotions) / 400 < 0.05


@pytest.mark.parametrize(("matches", "step"), [(board_matches, 20), (poker_matches, 30)])
def test_small_gains_add_up_until_the_best_follows_them(matches, step):
    rng = np.random.default_rng(0)
    lasts = [list(bests(matches, step * np.arange(31), rng))[-1] for _ in range(10)]
    assert np.mean(lasts) > 25


def test_other_opponents_count_beside_the_match_against_the_best():
    def rating(version, *matches):
        played = [MatchResult(b=b, score=0.5, pair_scores=scores) for b, scores in matches]
        return Rating(version=version, matches=played)

    lucky = ("best (v2)", [2, 0, 8, 0, 10])
    earlier = rating(2, ("greedy", [10, 0, 30, 0, 60]), ("best (v1)", [0, 0, 0, 0, 20]))
    assert beats_the_best([earlier, rating(3, lucky)], 2)
    assert not beats_the_best([earlier, rating(3, ("greedy", [25, 0, 50, 0, 25]), lucky)], 2)


def test_games_against_a_version_that_has_two_names_count_once():
    def rating(*names):
        played = [MatchResult(b=b, score=0.5, pair_scores=[3, 0, 9, 0, 8]) for b in names]
        return Rating(version=2, matches=played)

    assert not beats_the_best([rating("best (v1)")], 1)
    assert not beats_the_best([rating("first (v1)", "best (v1)")], 1)
