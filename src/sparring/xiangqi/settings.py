"""The settings of a run of AlphaZero in Xiangqi."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sparring.algorithms.alphazero.settings import ALPHA_BETA
from sparring.config.setting_tables import flattened, merged
from sparring.runs.alphazero import AlphaZeroRun

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm


TAUGHT_BY_THE_ENGINE: Mapping[str, Any] = {
    "search": {"method": ALPHA_BETA, "simulations": 10, "root_moves": 5},
    "selfplay": {
        "games": 512,
        "max_plies": 200,
        "ending_share": 0.3,
        "td_lambda": 0.7,
        "material_weight": 0.4,
        "material_samples": 1_000_000,
    },
    "training": {
        "samples_per_insert": 3.5,
        "window": 2_500_000,
        "window_share": 0.18,
        "decay_samples": 1_000_000,
        "averaging": 0.05,
    },
}


class XiangqiRun(AlphaZeroRun):
    has_engine = has_squares = True
    own_defaults = MappingProxyType(
        {
            # Redis copies all that it holds whenever it rewrites its file.
            "checkpoints": {"max_untrimmed_mb": 128},
            # Fairy-Stockfish is left out where it is not installed.
            "evaluation": {
                "opponents": [
                    "random",
                    "greedy",
                    "fairy-stockfish:skill=0,depth=1",
                    "fairy-stockfish:skill=20,depth=1",
                    "first",
                ],
                "ladder": [f"fairy-stockfish:depth={depth}" for depth in (3, 4, 5, 6, 8)],
            },
        }
    )

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """The engine teaches, unless they name another search, or a network that it cannot use."""
        given = flattened(values)
        is_sparse = given.get("network.kind", "sparse") == "sparse"
        if is_sparse and given.get("search.method", ALPHA_BETA) == ALPHA_BETA:
            return merged(cls.own_defaults, TAUGHT_BY_THE_ENGINE)
        if given.get("network.kind") == "resnet":
            return merged(cls.own_defaults, {"network": {"policy_head": "convolutional"}})
        return cls.own_defaults

    def build_algorithm(self) -> "Algorithm":
        from sparring.xiangqi.labels.algorithm import XiangqiAlphaZero

        return XiangqiAlphaZero(self, self.game_entry())
