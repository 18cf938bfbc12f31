"""Means and differences over seeds, with 95% intervals. The seed is the unit."""

import statistics
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from sparring.experiments.results import Difference
from sparring.ratings.intervals import LEVEL, standard_error, student_interval
from sparring.ratings.significance import holm, is_real

LEAST_SEEDS = 3  # for a verdict
BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear difference", "too few seeds"


class _Test(NamedTuple):
    p: float
    interval: list[float]


def mean_interval(values: Sequence[float]) -> list[float] | None:
    if len(values) < 2:
        return None
    return list(student_interval(statistics.fmean(values), standard_error(values), len(values) - 1))


def differences(
    variants: Sequence[Sequence[float]], first: Sequence[float], higher_is_better: bool
) -> list[Difference]:
    """Of each variant's values from the first's. The verdicts are corrected for their number."""
    gaps = [statistics.fmean(values) - statistics.fmean(first) for values in variants]
    if len(first) < 2 or not variants:
        return [Difference(mean=gap, interval=None, verdict=TOO_FEW) for gap in gaps]
    tests = _welch(variants, first)
    chances = holm([test.p for test in tests], len(tests))
    found = []
    for gap, test, chance in zip(gaps, tests, chances, strict=True):
        if len(first) < LEAST_SEEDS:
            verdict = TOO_FEW
        elif not is_real(chance):
            verdict = UNCLEAR
        else:
            verdict = BETTER if (gap > 0) == higher_is_better else WORSE
        found.append(
            Difference(mean=gap, interval=test.interval, p_corrected=chance, verdict=verdict)
        )
    return found


def _welch(variants: Sequence[Sequence[float]], first: Sequence[float]) -> list[_Test]:
    """Welch's, since a worse variant is often a more erratic one too."""
    from scipy.stats import ttest_ind  # slow to import

    # It warns of seeds that all give one value, as those of a variant that wins every game do.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        found = ttest_ind(variants, [first], axis=1, equal_var=False)
        lows, highs = found.confidence_interval(LEVEL)
    tests = []
    for values, p, low, high in zip(variants, found.pvalue, lows, highs, strict=True):
        if len(set(values)) == len(set(first)) == 1:  # SciPy has divided by their spread
            gap = values[0] - first[0]
            tests.append(_Test(0.0 if gap else 1.0, [gap, gap]))
        else:
            tests.append(_Test(float(p), [float(low), float(high)]))
    return tests
