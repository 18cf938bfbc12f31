"""Estimates in which the unit is the task, since samples of one task are not independent."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from sparring.ratings.intervals import LEVEL, standard_error, student_interval
from sparring.ratings.significance import holm, is_real, student_p
from sparring.sweep.report.format import ScoreDifference

PASS_MARK = 0.999  # of the top of the scale
RANKED_SHARE = 0.8  # of the tasks that the most complete checkpoint has scores for
ROUNDING = 1e-9  # means that differ by less are equal

TaskMeans = Mapping[str, float]


def scale(scores: Iterable[float]) -> tuple[float, float]:
    """0 to 1, or as much wider as a reward's scores are."""
    least, most = 0.0, 1.0
    for score in scores:
        least, most = min(least, float(score)), max(most, float(score))
    return least, most


def interval(values: Sequence[float], least: float, most: float) -> list[float]:
    """Student's, within what is possible. Where nothing varies, the share of tasks that could
    differ unseen is bounded exactly instead."""
    if (count := len(values)) < 2:
        return [least, most]
    mean, tail = fmean(values), (1 - LEVEL) / 2
    if stdev(values) < 1e-12:
        unseen = 1 - tail ** (1 / count)
        return [mean + unseen * (least - mean), mean + unseen * (most - mean)]
    low, high = student_interval(mean, standard_error(values), count - 1)
    return [max(low, least), min(high, most)]


def paired(
    ours: TaskMeans, theirs: TaskMeans, bounds: tuple[float, float] = (0, 1)
) -> ScoreDifference | None:
    """Over the tasks that both have a score for."""
    if not (gaps := [ours[task] - theirs[task] for task in ours if task in theirs]):
        return None
    width = bounds[1] - bounds[0]
    return {
        "mean": fmean(gaps),
        "interval": interval(gaps, -width, width),
        "tasks": len(gaps),
        "p": paired_p(np.array(gaps)),
    }


def paired_p(gaps: NDArray[np.float64]) -> float:
    by_t = student_p(fmean(gaps), standard_error(gaps), len(gaps) - 1) if len(gaps) > 1 else 0
    # With few tasks the t-test's p can be too small, so it is floored at the sign test's minimum.
    by_signs = 2.0 ** (1 - int(np.count_nonzero(np.abs(gaps) > 1e-12)))
    return min(max(by_t, by_signs), 1)


def correct(comparisons: Sequence[ScoreDifference], family: int) -> None:
    """Holm's method: adds `p_corrected` and `real`, given how many comparisons there could be."""
    corrected = holm([comparison["p"] for comparison in comparisons], family)
    for comparison, chance in zip(comparisons, corrected, strict=True):
        comparison["p_corrected"], comparison["real"] = chance, is_real(chance)


def pass_at(k: int, scores: Sequence[Sequence[float]], most: float = 1) -> float:
    """The unbiased estimator (Chen et al., arXiv 2107.03374), over tasks with k scores or more."""
    return fmean(
        1 - math.comb(sum(score < PASS_MARK * most for score in task), k) / math.comb(len(task), k)
        for task in scores
        if len(task) >= k
    )


def all_pass(k: int, scores: Sequence[Sequence[float]], most: float) -> float | None:
    """pass^k (Yao et al., arXiv 2406.12045), over tasks with k scores or more."""
    chances = [
        math.comb(sum(score >= PASS_MARK * most for score in task), k) / math.comb(len(task), k)
        for task in scores
        if len(task) >= k
    ]
    return fmean(chances) if chances else None
