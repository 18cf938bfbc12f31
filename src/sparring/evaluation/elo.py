"""A match's score and Elo difference, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from sparring.core.arrays import Array

Z = 1.959964
NO_BOUND = 1200.0
PAIR_SCORES = np.linspace(0, 1, 5)  # the mean of two games


@dataclass(frozen=True)
class Estimate:
    score: float
    score_interval: tuple[float, float]
    elo: float
    elo_interval: tuple[float, float]


def estimate(points: Array, distinct: float = 1) -> Estimate:
    """`points` holds 0, 0.5 or 1 for each game; games 2k and 2k + 1 share an opening.

    The unit is the pair, since its two games are not independent. The interval is Wilson's, for
    as many coin flips as would have the pairs' variance, so it has width even at 0% and 100%.
    A pair that repeats another tells nothing new, so only the `distinct` share of them counts.
    """
    pairs = [float(points[start : start + 2].mean()) for start in range(0, len(points), 2)]
    # One imagined pair lost and one won keep a run of equal pairs from looking certain.
    padded, weights = np.array([*pairs, 0.0, 1.0]), [distinct] * len(pairs) + [1, 1]
    mean = np.average(padded, weights=weights)
    variance = np.average((padded - mean) ** 2, weights=weights)
    flips = distinct * len(pairs) * mean * (1 - mean) / variance
    score, pull = float(points.mean()), Z * Z / flips
    centre = (score + pull / 2) / (1 + pull)
    half = math.sqrt(pull * score * (1 - score) + pull * pull / 4) / (1 + pull)
    low, high = max(centre - half, 0.0), min(centre + half, 1.0)
    margin = 0.25 / len(points)  # a clean sweep has no finite Elo; call it half a draw short
    elo = _elo(min(max(score, margin), 1 - margin))
    return Estimate(score, (float(low), float(high)), elo, (_elo(low), _elo(high)))


def expected_score(elo: float) -> float:
    return 1 / (1 + float(10 ** (-elo / 400)))


def _elo(score: float) -> float:
    odds = max(score, 1e-9) / max(1 - score, 1e-9)
    return min(max(400 * math.log10(odds), -NO_BOUND), NO_BOUND)
