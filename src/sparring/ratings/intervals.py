"""95% intervals: one function for each kind of figure."""

import math
from collections.abc import Sequence

import numpy as np

from sparring.kernels.arrays import Array

LEVEL = 0.95
Z = 1.959964
FEWEST_VALUES = 4  # for an interval that is less than all that is possible
# The least that held 93% of the truths in real matches of 100 hands: `make bench ARGS=intervals`.
FURTHEST_WEIGHT, REACH_WEIGHT = 0.5, 0.3

Interval = tuple[float, float]


def score_interval(points: Array, distinct: float = 1) -> Interval:
    """Of a score, from each pair of games' mean points, of which the `distinct` share counts.

    It is Wilson's, for as many coin flips as would have the pairs' variance, so it has width even
    at 0% and 100%.
    """
    # One imagined pair lost and one won keep a run of equal pairs from looking certain.
    padded = np.append(points, [0.0, 1.0])
    weights = np.append(np.full(len(points), distinct), [1, 1])
    mean = np.average(padded, weights=weights)
    variance = np.average((padded - mean) ** 2, weights=weights)
    flips = distinct * len(points) * mean * (1 - mean) / variance
    score, pull = float(points.mean()), float(Z * Z / flips)
    centre = (score + pull / 2) / (1 + pull)
    half = math.sqrt(pull * score * (1 - score) + pull * pull / 4) / (1 + pull)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def skewed_interval(values: Array, least: float, most: float, reach: float = 0) -> Interval:
    """Of the mean of values between `least` and `most`, of which a few large ones decide much.

    Student's interval is too narrow for those, since a small sample has often missed the large
    ones. So each end is Student's with a fraction of one more value on that side: the furthest
    that was seen there, or if that gives more, one at the `reach` that a value is known to have.
    """
    if len(values) < FEWEST_VALUES:
        return least, most
    mean = float(values.mean())
    squares = float(np.square(values - mean).sum())
    if not squares:
        return mean, mean

    def margin(furthest: float) -> float:
        seen = _margin(len(values), squares, furthest, FURTHEST_WEIGHT)
        return max(seen, _margin(len(values), squares, reach, REACH_WEIGHT))

    below, above = margin(mean - float(values.min())), margin(float(values.max()) - mean)
    return max(mean - below, least), min(mean + above, most)


def _margin(count: int, squares: float, distance: float, weight: float) -> float:
    """From the mean to one end, with one more value of that weight at that distance from it."""
    total, freedom = count + weight, count - 1
    variance = (squares + weight * count / total * distance**2) / (total - 1)
    # Fisher's expansion of the t quantile, since SciPy takes longer to import than a short match.
    t = Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
    return weight * distance / total + t * math.sqrt(variance / total)


def student_interval(centre: float, error: float, freedom: float) -> Interval:
    """Of an estimate with that standard error, from values that are about normal."""
    from scipy.special import stdtrit  # slow to import

    half = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
    return centre - half, centre + half


def standard_error(values: Sequence[float] | Array) -> float:
    """Of the mean of at least two values."""
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))
