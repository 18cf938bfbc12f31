"""The settings of a run of Deep CFR in hold'em."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from sparring.config.setting_tables import merged
from sparring.games.player import MatchKind
from sparring.holdem.blueprint.settings import BLUEPRINT_DEFAULTS, HoldemSettings
from sparring.runs.deepcfr import DeepCfrRun
from sparring.runs.settings import Demand

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm

MAX_UNIT = 2000

RECIPE = {
    "network": {"width": 128},
    "traversal": {"traversals": 1200, "unit": 600, "thinning": 0.3},
    "training": {
        "memory": 4_000_000,
        "batch_size": 256,
        "advantage_steps": 70,
        "policy_steps": 40,
        "final_policy_steps": 2500,
        "learning_rate": 2e-3,
        "schedule_iterations": 1500,
    },
}
"""For a CPU."""


class HoldemDeepCfrRun(HoldemSettings, DeepCfrRun):
    match_kinds = (MatchKind.HOLDEM,)
    own_defaults = merged(merged(DeepCfrRun.own_defaults, BLUEPRINT_DEFAULTS), RECIPE)
    weight_keys = (*DeepCfrRun.weight_keys, "holdem.")
    checkpoint_keys = (*DeepCfrRun.checkpoint_keys, "cards.")

    @model_validator(mode="after")
    def _has_small_units(self) -> Self:
        if self.traversal.unit_size(0) > MAX_UNIT:
            raise ValueError(f"in hold'em, traversal.unit may be at most {MAX_UNIT}")
        return self

    def build_algorithm(self) -> "Algorithm":
        from sparring.holdem.blueprint.deepcfr.algorithm import HoldemDeepCfr

        return HoldemDeepCfr(self, self.game_entry().holdem(), self.cards)

    def demand(self) -> Demand:
        most_threads = 2 if self.training.batch_size <= 4096 else 4
        if self.wants_gpu():  # which prepares its own batches
            most_threads = 1
        return Demand(0.25, most_threads, 0.35)

    def inherited(self) -> Mapping[str, Any]:
        return {**super().inherited(), "holdem": {"raise_choices": self.holdem.raise_choices}}
