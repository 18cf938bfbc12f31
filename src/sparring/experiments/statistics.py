"""Means and differences over seeds, with 95% intervals. The seed is the unit."""

import math
import statistics
from collections.abc import Sequence

from scipy.special import stdtrit

from sparring.experiments.results import Difference

LEAST_SEEDS = 3  # for a verdict
BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear difference", "too few seeds"


def mean_interval(values: Sequence[float]) -> list[float] | None:
    """Student's."""
    if len(values) < 2:
        return None
    return _around(statistics.fmean(values), _variance_of_mean(values), len(values) - 1)


def difference(
    values: Sequence[float], first: Sequence[float], higher_is_better: bool
) -> Difference:
    """With Welch's interval, since a worse variant is often a more erratic one too."""
    gap = statistics.fmean(values) - statistics.fmean(first)
    if len(values) < 2:
        return Difference(mean=gap, interval=None, verdict=TOO_FEW)
    parts = [_variance_of_mean(values), _variance_of_mean(first)]
    freedom = (len(values) - 1) * (sum(parts) ** 2 / sum(p * p for p in parts) if any(parts) else 1)
    low, high = _around(gap, sum(parts), freedom)
    verdict = UNCLEAR if low <= 0 <= high else BETTER if (gap > 0) == higher_is_better else WORSE
    return Difference(
        mean=gap, interval=[low, high], verdict=verdict if len(values) >= LEAST_SEEDS else TOO_FEW
    )


def _variance_of_mean(values: Sequence[float]) -> float:
    return statistics.variance(values) / len(values)


def _around(centre: float, variance: float, freedom: float) -> list[float]:
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return [centre - half, centre + half]
