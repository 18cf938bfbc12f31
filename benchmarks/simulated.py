"""Players of known strength, for checking intervals and error rates."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.ratings.bradley_terry import PairScores, fit_ratings
from sparring.ratings.sprt import UNDECIDED, Sprt


class Style(NamedTuple):
    """How games go, besides who is stronger. Neither changes the expected score."""

    draws: float = 0  # the share of games that are drawn between equals
    linked: float = 0  # the share of pairs whose games end alike
    lopsided: float = 0  # the share whose opening favours one side as far as it can


def pair_chances(elo: float, style: Style) -> Array:
    """Of 0, ½, 1, 1½ and 2 points, for a player that is so much stronger."""
    score = 1 / (1 + 10 ** (-elo / 400))

    def game(mean: float) -> Array:
        drawn = 2 * style.draws * min(mean, 1 - mean)
        return np.array([1 - mean - drawn / 2, drawn, mean - drawn / 2])

    edge, alike = min(score, 1 - score), np.zeros(5)
    alike[::2] = game(score)
    chances = (1 - style.linked - style.lopsided) * np.convolve(game(score), game(score))
    chances += style.lopsided * np.convolve(game(score + edge), game(score - edge))
    return np.asarray(np.maximum(chances + style.linked * alike, 0))


def round_robin(
    elos: Sequence[float], games: int, style: Style, rng: np.random.Generator
) -> list[PairScores]:
    return [
        PairScores(
            a, b, rng.multinomial(games // 2, pair_chances(elos[a] - elos[b], style)).tolist()
        )
        for a, b in itertools.combinations(range(len(elos)), 2)
    ]


def coverage(elos: Sequence[float], games: int, style: Style, tournaments: int) -> float:
    """The share of intervals that hold the truth. The first player is the anchor."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(tournaments):
        ratings = fit_ratings(round_robin(elos, games, style, rng), 0)
        for player in range(1, len(elos)):
            low, high = ratings[player].interval
            covered.append(low <= elos[player] - elos[0] <= high)
    return float(np.mean(covered))


def sequential_tests(sprt: Sprt, elo: float, style: Style, tests: int) -> tuple[float, float]:
    """The share that accept H1, and their mean length in games."""
    rng, accepted, pairs = np.random.default_rng(0), 0, 0
    chances = pair_chances(elo, style)
    for _ in range(tests):
        scores, result = [0.0] * 5, UNDECIDED
        while result == UNDECIDED:
            for points in rng.choice(5, 64, p=chances).tolist():
                scores[points] += 1
                if (result := sprt.result(sprt.llr(scores))) != UNDECIDED:
                    break
        accepted, pairs = accepted + (result == "H1"), pairs + round(sum(scores))
    return accepted / tests, 2 * pairs / tests
