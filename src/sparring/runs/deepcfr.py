"""What the settings of a run of Deep CFR are in every game."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from sparring.algorithms.deepcfr.settings import PLUGIN_SLOTS, DeepCfrSettings
from sparring.runs.settings import Settings


class DeepCfrRun(DeepCfrSettings, Settings):
    own_defaults: ClassVar[Mapping[str, Any]] = MappingProxyType(
        {
            # Networks this small gain nothing from a GPU.
            "services": {"max_backlog": 5_000_000, "device": "cpu"},
            "evaluation": {"opponents": ["random"], "games": 10_000},
        }
    )
    weight_keys: ClassVar[tuple[str, ...]] = ("network.", "network_options.")
    checkpoint_keys: ClassVar[tuple[str, ...]] = ("training.variant", "training.memory")
    steered_keys = ("traversal.traversals", "traversal.unit")
    plugin_slots = PLUGIN_SLOTS

    def inherited(self) -> Mapping[str, Any]:
        return {"network": {"width": self.network.width}}

    def iteration_limit(self) -> int:
        return self.training.iterations
