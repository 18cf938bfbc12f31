"""The settings of a run of AlphaZero in Xiangqi."""

from types import MappingProxyType
from typing import TYPE_CHECKING

from sparring.runs.alphazero import AlphaZeroRun

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm


class XiangqiRun(AlphaZeroRun):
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

    def build_algorithm(self) -> "Algorithm":
        from sparring.xiangqi.labels.algorithm import XiangqiAlphaZero

        return XiangqiAlphaZero(self, self.game_entry())
