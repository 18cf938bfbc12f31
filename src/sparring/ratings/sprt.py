"""The sequential probability ratio test, on pairs of games.

It is the generalised test in its normal approximation (Van den Bergh, "A simple approximation for
the GSPRT log likelihood ratio"), with Wald's bounds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.errors import InputError
from sparring.ratings.elo import PAIR_SCORES, expected_score

MAX_ELO, MAX_ERROR = 400, 0.25
UNDECIDED = "undecided"


@dataclass(frozen=True)
class Sprt:
    """H0 says that A is `elo0` above B, and H1 that it is `elo1` above."""

    elo0: float
    elo1: float
    alpha: float = 0.05  # the chance of accepting H1 if H0 holds
    beta: float = 0.05  # the chance of accepting H0 if H1 holds

    def __post_init__(self) -> None:
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise InputError(
                f"the sequential test needs ELO0 below ELO1, both within ±{MAX_ELO}, "
                f"not {self.elo0:g},{self.elo1:g}"
            )
        if not (0 < self.alpha <= MAX_ERROR and 0 < self.beta <= MAX_ERROR):
            raise InputError(f"the sequential test's error rates are above 0 and up to {MAX_ERROR}")

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def llr(self, pair_scores: Sequence[float]) -> float:
        """The log likelihood ratio, from the pairs in which A scored 0, ½, 1, 1½ and 2 points."""
        counts = np.array(pair_scores, np.float64)
        # Without these imagined pairs, a variance that is low by chance ends short tests too soon.
        padded = counts + np.array([2, 0, 0, 0, 2])
        variance = padded @ (PAIR_SCORES - padded @ PAIR_SCORES / padded.sum()) ** 2 / padded.sum()
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        return float((high - low) * (counts @ (PAIR_SCORES - (low + high) / 2)) / variance)

    def result(self, llr: float) -> str:
        low, high = self.bounds
        if llr <= low:
            return "H0"
        return "H1" if llr >= high else UNDECIDED


def parse_sprt(terms: str | Sequence[float]) -> Sprt:
    """ELO0,ELO1 or ELO0,ELO1,ALPHA,BETA."""
    try:
        numbers = [float(term) for term in (terms.split(",") if isinstance(terms, str) else terms)]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in (2, 4):
        raise InputError(
            f"sprt takes ELO0,ELO1 as in 0,10, or ELO0,ELO1,ALPHA,BETA; not {terms!r:.60}"
        )
    return Sprt(*numbers)
