"""Means and differences over seeds, with 95% intervals. The seed is the unit."""

import math
import statistics
from collections.abc import Sequence

from sparring.experiments.results import Difference
from sparring.ratings.intervals import standard_error, student_interval
from sparring.ratings.significance import holm, is_real, student_p

LEAST_SEEDS = 3  # for a verdict
BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear difference", "too few seeds"


def mean_interval(values: Sequence[float]) -> list[float] | None:
    if len(values) < 2:
        return None
    return list(student_interval(statistics.fmean(values), standard_error(values), len(values) - 1))


def differences(
    variants: Sequence[Sequence[float]], first: Sequence[float], higher_is_better: bool
) -> list[Difference]:
    """Of each variant's values from the first's. The verdicts are corrected for their number."""
    gaps = [statistics.fmean(values) - statistics.fmean(first) for values in variants]
    if len(first) < 2:
        return [Difference(mean=gap, interval=None, verdict=TOO_FEW) for gap in gaps]
    tests = [(gap, *_welch(values, first)) for gap, values in zip(gaps, variants, strict=True)]
    chances = holm([student_p(*test) for test in tests], len(tests))
    found = []
    for gap, test, chance in zip(gaps, tests, chances, strict=True):
        if len(first) < LEAST_SEEDS:
            verdict = TOO_FEW
        elif not is_real(chance):
            verdict = UNCLEAR
        else:
            verdict = BETTER if (gap > 0) == higher_is_better else WORSE
        interval = list(student_interval(*test))
        found.append(Difference(mean=gap, interval=interval, p_corrected=chance, verdict=verdict))
    return found


def _welch(values: Sequence[float], first: Sequence[float]) -> tuple[float, float]:
    """A difference's standard error and degrees of freedom. Welch's, since a worse variant is
    often a more erratic one too."""
    parts = [standard_error(values) ** 2, standard_error(first) ** 2]
    spread = sum(parts) ** 2 / sum(part * part for part in parts) if any(parts) else 1
    return math.sqrt(sum(parts)), (len(values) - 1) * spread
