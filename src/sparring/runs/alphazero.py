"""The settings of a run of AlphaZero, in any board game."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import model_validator

from sparring.algorithms.alphazero.settings import ALPHA_BETA, PLUGIN_SLOTS, AlphaZeroSettings
from sparring.errors import InputError
from sparring.games.player import MatchKind
from sparring.runs.settings import Demand, Settings

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm


class AlphaZeroRun(AlphaZeroSettings, Settings):
    match_kinds = (MatchKind.BOARD,)
    weight_keys = ("network.", "network_options.")
    steered_keys = ("search.simulations", "selfplay.games", "training.samples_per_insert")
    plugin_slots = PLUGIN_SLOTS
    has_engine: ClassVar[bool] = False
    has_squares: ClassVar[bool] = False

    @model_validator(mode="after")
    def _suits_the_game(self) -> Self:
        if self.search.method == ALPHA_BETA and not self.has_engine:
            raise ValueError(f'{self.game} has no alpha-beta search; set search.method = "gumbel"')
        if self.search.method == ALPHA_BETA and self.network.kind != "sparse":
            raise ValueError('alpha-beta needs the sparse network; set search.method = "gumbel"')
        if self.network.policy_head == "convolutional" and not self.has_squares:
            raise ValueError(
                f"moves of {self.game} are not known to go from square to square; "
                'set network.policy_head = "dense"'
            )
        if self.selfplay.ending_share and not self.has_engine:
            raise ValueError(
                f"{self.game} has no endings to begin from; set selfplay.ending_share = 0"
            )
        return self

    def build_algorithm(self) -> "Algorithm":
        from sparring.algorithms.alphazero.algorithm import AlphaZero

        return AlphaZero(self, self.game_entry())

    def demand(self) -> Demand:
        threads = 1 if self.wants_gpu() else 4
        if self.search.method == ALPHA_BETA:
            return Demand(0.18, threads, 1.0, lane_fills_a_core=True)
        if self.network.kind == "sparse":
            return Demand(0.18, threads, 0.45)
        return Demand(0.25, 8, 0.05, fills_a_gpu=True, scales_by_rank=True)

    def inherited(self) -> Mapping[str, Any]:
        keys = {"width", "extra_features", "ending_features"}
        if self.network.kind == "resnet":
            keys.add("policy_head")
        return {"network": self.network.model_dump(include=keys)}

    def wants_gpu(self) -> bool:
        return super().wants_gpu() and not self.is_compiled(self.services.device)

    def serves_on_gpu(self) -> bool:
        return self.wants_gpu() and self.network.kind != "sparse"

    def check_can_learn(self) -> None:
        if self.network.kind == "sparse" and self.game_entry().board_game().encoding.has_counts():
            raise InputError(
                f"positions of {self.game} are counts, and the sparse network sees only whether "
                "each is zero; add --set network.kind=resnet --set network.blocks=2"
            )
