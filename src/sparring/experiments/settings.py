"""An experiment's file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from sparring.config.section import Section
from sparring.config.setting_tables import merged, parsed, read_toml, table_of
from sparring.errors import InputError, quoted
from sparring.runs.sources import Overrides, read_overrides

MANUAL = "docs/training.md"
MAX_VARIANTS, MAX_SEEDS = 20, 50
NAME = re.compile(r"[^\W_]([\w .,=+-]{0,58}[\w+])?")  # it names a folder, and a line in a legend
REFERENCE = "reference"
REFERENCE_SEED = 2**32 - 1


class Budget(Section):
    """Of each run."""

    cpu_minutes: float = Field(0, ge=0, le=1e7)
    minutes: float = Field(0, ge=0, le=1e7)
    samples: int = Field(0, ge=0)

    @property
    def unit(self) -> str:
        return next(unit for unit, amount in self if amount)

    @property
    def amount(self) -> float:
        return self.cpu_minutes or self.minutes or self.samples


class Measure(Section):
    method: Literal["", "pool", "exploitability"] = ""  # by default the second, where it is exact
    pool: list[str] = Field([], max_length=20)
    games: int = Field(0, ge=0)  # against each of the pool, or hands of local best response
    simulations: int = Field(32, ge=1, le=20_000)
    milestones: int = Field(4, ge=1, le=10)


class ExperimentFile(Section):
    preset: str = ""
    seeds: int | list[int] = 3
    budget: Budget = Budget()
    measure: Measure = Measure()
    settings: dict[str, Any] = Field({})  # of every variant
    variants: dict[str, Any] = Field({})

    @field_validator("seeds", mode="before")
    @classmethod
    def _are_seeds(cls, seeds: object) -> object:
        listed = list(range(min(seeds, MAX_SEEDS + 1))) if type(seeds) is int else seeds
        if not (
            isinstance(listed, list)
            and all(type(seed) is int and 0 <= seed < REFERENCE_SEED for seed in listed)
            and 0 < len(listed) == len(set(listed)) <= MAX_SEEDS
        ):
            raise ValueError(f"give a number from 1 to {MAX_SEEDS}, or a list of different seeds")
        return seeds

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.model_fields_set:
            return self  # the defaults alone, from which a misspelt key's hint is drawn
        if sum(bool(amount) for _, amount in self.budget) != 1:
            raise ValueError("[budget] needs exactly one of cpu_minutes, minutes and samples")
        if not 0 < len(self.variants) <= MAX_VARIANTS:
            raise ValueError(
                f"it needs from 1 to {MAX_VARIANTS} tables such as [variants.baseline]"
            )
        for name, changes in self.variants.items():
            if not NAME.fullmatch(name) or name.lower() == REFERENCE:
                raise ValueError(
                    f"a variant cannot be called {quoted(name)}: a name has up to 60 letters, "
                    f"digits, spaces and signs of _.,=+-, and is not {REFERENCE}"
                )
            if not isinstance(changes, dict):
                raise ValueError(f"variants.{name} must be a table, as in [variants.{name}]")
            if number := next((key for key in changes if key[:1].isdigit()), None):
                raise ValueError(
                    f'a name with a dot needs quotes, as in [variants."{name}.{number}"]'
                )
        if len({name.lower() for name in self.variants}) < len(self.variants):
            raise ValueError("two variants have names that differ only in case")
        return self

    def seed_list(self) -> list[int]:
        return list(range(self.seeds)) if isinstance(self.seeds, int) else self.seeds

    def marks(self) -> list[float]:
        """The budget that is spent at each milestone: half as much as at the next."""
        return [self.budget.amount / 2**n for n in reversed(range(self.measure.milestones))]

    def overrides(self, variant: str, seed: int) -> Overrides:
        # Rating would only take time from training, since every run is measured afterwards.
        changes: dict[str, Any] = {"evaluation": {"share": 0.0}}
        # A surplus would be spent in some variants and not in others, depending on their keys.
        changes["services"] = {"spend_surplus": False}
        for table in (self.settings, self.variants[variant]):
            changes = _changed(changes, table)
        if "seed" in changes:
            raise InputError("a variant cannot set seed; the experiment's seeds do")
        if not (preset := changes.pop("preset", self.preset)):
            raise InputError('it names no preset; begin the file with a line like preset = "leduc"')
        if str(preset).lower().endswith(".toml"):
            raise InputError("preset takes a name; put that file's settings under [settings]")
        return read_overrides(str(preset), values=changes | {"seed": seed})


def read_experiment(path: Path) -> ExperimentFile:
    if not (tables := read_toml(path)):
        raise InputError(f"{path} is empty; see {MANUAL}")
    return parsed(ExperimentFile, tables, str(path), MANUAL)


def _changed(base: dict[str, Any], table: Mapping[str, Any]) -> dict[str, Any]:
    """A key may be dotted inside quotes, as `--set` would have it."""
    for key, value in table.items():
        base = merged(base, table_of(key, value))
    return base
