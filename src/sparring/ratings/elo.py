"""A match's score and Elo difference, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from sparring.kernels.arrays import Array
from sparring.ratings.intervals import score_interval

NO_BOUND = 1200.0
PAIR_SCORES = np.linspace(0, 1, 5)  # the mean of two games


@dataclass(frozen=True)
class Estimate:
    score: float
    score_interval: tuple[float, float]
    elo: float
    elo_interval: tuple[float, float]


def estimate(points: Array, distinct: float = 1) -> Estimate:
    """`points` [P, 2] holds 0, 0.5 or 1 for the two games of each opening.

    The unit is the pair, since its games are not independent. A pair that repeats another tells
    nothing new, so only the `distinct` share of them counts.
    """
    score = float(points.mean())
    low, high = score_interval(points.mean(axis=1), distinct)
    margin = 0.25 / points.size  # a clean sweep has no finite Elo; call it half a draw short
    elo = _elo(min(max(score, margin), 1 - margin))
    return Estimate(score, (low, high), elo, (_elo(low), _elo(high)))


def expected_score(elo: float) -> float:
    return 1 / (1 + float(10 ** (-elo / 400)))


def _elo(score: float) -> float:
    odds = max(score, 1e-9) / max(1 - score, 1e-9)
    return min(max(400 * math.log10(odds), -NO_BOUND), NO_BOUND)
