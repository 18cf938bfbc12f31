"""Whether differences are real."""

from collections.abc import Sequence

from scipy.special import stdtr

from sparring.ratings.intervals import LEVEL


def student_p(gap: float, error: float, freedom: float) -> float:
    """Two-sided, for a difference with that standard error."""
    if not error:
        return 0.0 if gap else 1.0
    return float(2 * stdtr(freedom, -abs(gap) / error))


def holm(chances: Sequence[float], family: int) -> list[float]:
    """The p-values corrected by Holm's method, given how many comparisons there could be."""
    corrected, highest = [1.0] * len(chances), 0.0
    for rank, place in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        highest = min(max(highest, (family - rank) * chances[place]), 1)
        corrected[place] = highest
    return corrected


def is_real(corrected_p: float) -> bool:
    return corrected_p < 1 - LEVEL
