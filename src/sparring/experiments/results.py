"""What an experiment found. Each attribute is a key of `sparring experiment --json`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    budget: float  # spent by then
    mean: float  # over the seeds
    interval: Sequence[float] | None  # at 95%; None with one seed
    values: Sequence[float]  # each seed's
    samples: Sequence[int]  # each seed's


@dataclass(frozen=True, kw_only=True)
class Difference:
    """At the end of the budget."""

    mean: float
    interval: Sequence[float] | None
    p_corrected: float | None = None  # by Holm's method, for the number of variants
    verdict: str  # "better", "worse", "no clear difference" or "too few seeds"


@dataclass(frozen=True, kw_only=True)
class VariantResult:
    name: str
    curve: Sequence[CurvePoint]
    difference_from_first: Difference | None  # None for the first
    ended_early: Sequence[int]  # the seeds whose runs did not spend the whole budget
    plays_with: str  # the options that its last models take by default, as "search=flop"


@dataclass(frozen=True, kw_only=True)
class ExperimentResult:
    game: str
    measure: str  # "elo", "mbb_per_hand", "exploitability" or "lbr_mbb_per_hand"
    measure_label: str
    higher_is_better: bool
    budget_unit: str  # "cpu_minutes", "minutes" or "samples"
    seeds: Sequence[int]
    variants: Sequence[VariantResult]
    forfeits: Sequence[str] = ()  # a sentence for each player of the pool that had any

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
