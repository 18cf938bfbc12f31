"""The settings of a run of tabular MCCFR."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.config.setting_tables import merged
from sparring.errors import InputError
from sparring.games.player import MatchKind
from sparring.holdem.blueprint.settings import BLUEPRINT_DEFAULTS, HoldemSettings
from sparring.runs.settings import Demand, Settings

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm

HOLE_CLASSES, MAX_BUCKETS = 169, 2000


class Buckets(Section):
    flop: int = Field(200, ge=1, le=MAX_BUCKETS, description="buckets of hands on the flop")
    turn: int = Field(200, ge=1, le=MAX_BUCKETS, description="buckets on the turn")
    river: int = Field(100, ge=1, le=MAX_BUCKETS, description="buckets on the river")

    def by_street(self) -> tuple[int, ...]:
        return HOLE_CLASSES, self.flop, self.turn, self.river


class Dealing(Section):
    boards: int = Field(200, ge=1, le=2000, description="boards in one chunk of deals")
    holes: int = Field(
        10, ge=2, le=23, description="holes dealt with each board; every two of them make a deal"
    )

    def deals(self) -> int:
        return self.boards * self.holes * (self.holes - 1) // 2


class MccfrTraining(Section):
    deals_per_version: int = Field(
        2_000_000, ge=1, description="the most deals between two published versions"
    )
    pruning: float = Field(
        8.0,
        ge=0,
        le=10**6,
        description="after a million deals, an action whose regret is below minus this many stacks "
        "is seldom explored; 0 turns pruning off",
    )


class TabularRun(HoldemSettings, Settings):
    """Any run whose blueprint is a table."""

    match_kinds = (MatchKind.HOLDEM,)
    own_defaults = merged(
        BLUEPRINT_DEFAULTS,
        {
            "services": {"max_backlog": 300_000, "device": "cpu", "spend_surplus": False},
            "checkpoints": {"every_versions": 10},
            "evaluation": {"share": 0.04},
        },
    )
    weight_keys: ClassVar[tuple[str, ...]] = ("holdem.", "buckets.")
    checkpoint_keys: ClassVar[tuple[str, ...]] = ("cards.",)

    buckets: Buckets = Buckets()
    dealing: Dealing = Dealing()
    training: MccfrTraining = MccfrTraining()

    def inherited(self) -> Mapping[str, Any]:
        raise InputError(
            "--model cannot start from an MCCFR model, which holds no regrets; "
            "resume its run folder instead"
        )


class MccfrRun(TabularRun):
    algorithm: Literal["mccfr"] = Field(
        "mccfr", description="the algorithm, which decides what the other keys are"
    )

    def build_algorithm(self) -> "Algorithm":
        from sparring.holdem.blueprint.mccfr.algorithm import Mccfr

        return Mccfr(self)

    def demand(self) -> Demand:
        return Demand(0.8, 64, 0.35)
