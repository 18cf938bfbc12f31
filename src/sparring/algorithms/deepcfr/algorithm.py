"""Deep CFR behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sparring.algorithms.algorithm import Actor, Algorithm, Analysis, Footprint, Question
from sparring.algorithms.average_policy import POLICY, AveragePolicy
from sparring.algorithms.deepcfr.actor import TraversalActor
from sparring.algorithms.deepcfr.footprint import footprint
from sparring.algorithms.deepcfr.model import ADVANTAGES, AdvantageModel, PolicyModel
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.algorithms.trainer import ALONE, CheckpointableTrainer, Compute, Unit
from sparring.errors import InputError
from sparring.games.hidden import HiddenGame
from sparring.games.player import MatchKind, Player
from sparring.holdem.blueprint.algorithm import HoldemAlgorithm
from sparring.holdem.blueprint.card_model import CardModel
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.entry import holdem_of
from sparring.kernels.arrays import Arrays
from sparring.openspiel.deepcfr.analysis import analyse_spiel
from sparring.openspiel.deepcfr.player import BoardPolicyPlayer
from sparring.openspiel.entry import spiel_game_of
from sparring.openspiel.player import PolicyPlayer
from sparring.runtime.predictor import Model, Predictor

MAX_UNIT_NODES = 2_000_000


def deep_cfr(settings: DeepCfrSettings) -> Algorithm:
    is_holdem = MatchKind.HOLDEM in settings.game_entry().arenas
    return HoldemDeepCfr(settings) if is_holdem else SpielDeepCfr(settings)


class _DeepCfr(ABC):
    """What is the same in every game."""

    def __init__(self, settings: DeepCfrSettings, game: HiddenGame) -> None:
        self.game = game
        self._settings = settings

    def footprint(self) -> Footprint:
        return footprint(self._settings, self.game.encoding)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        return {
            ADVANTAGES: AdvantageModel(self.game.encoding, weights, device),
            POLICY: PolicyModel(self.game.encoding, weights, device),
        }

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        return ""  # a traversal is many hands at once

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        return TraversalActor(self._settings.traversal, self.game, predictor, seed[0], take_unit)

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        from sparring.algorithms.deepcfr.trainer import DeepCfrTrainer
        from sparring.networks.devices import choose_device, seed_torch

        seed_torch(seed)
        weights = weights or self._fixed_weights(device, seed)
        return DeepCfrTrainer(
            self._settings, self.game.encoding, weights, choose_device(device), seed, compute
        )

    def batch_size(self) -> int:
        return self._settings.training.batch_size

    def follower(self, device: str, compute: Compute) -> Callable[[str, Arrays], None]:
        from sparring.algorithms.deepcfr.trainer import build_networks
        from sparring.networks.devices import choose_device

        networks = build_networks(
            self._settings, self.game.encoding, choose_device(device), compute
        )
        return lambda name, batch: networks[name].follow(batch)

    @abstractmethod
    def _fixed_weights(self, device: str, seed: int) -> Arrays:
        """Those that a new run fits once, before its first iteration."""


class HoldemDeepCfr(_DeepCfr, HoldemAlgorithm):
    def __init__(self, settings: DeepCfrSettings) -> None:
        HoldemAlgorithm.__init__(self, holdem_of(settings.game_entry()), settings.cards)
        _DeepCfr.__init__(self, settings, self._holdem)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        return {**super().models(weights, device), CARD_MODEL: CardModel(weights, device)}

    def _fixed_weights(self, device: str, seed: int) -> Arrays:
        return self._fit_card_model(device, seed)


class SpielDeepCfr(_DeepCfr):
    def __init__(self, settings: DeepCfrSettings) -> None:
        self._spiel = spiel_game_of(settings.game_entry())
        super().__init__(settings, self._spiel)
        nodes = self._spiel.size.traversal
        if settings.traversal.unit_size(0) > (most := int(MAX_UNIT_NODES / max(nodes, 1))):
            raise InputError(
                f"a traversal of {settings.game} visits about {nodes:,.0f} "
                f"decisions; set traversal.unit and traversal.traversals to {most} or less"
            )

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        return analyse_spiel(self._spiel, predictor, question)

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> Player[Any]:
        if kind == MatchKind.BOARD:
            return BoardPolicyPlayer(self._spiel.encoding, AveragePolicy(predictor))
        return PolicyPlayer(AveragePolicy(predictor))

    def _fixed_weights(self, device: str, seed: int) -> Arrays:
        return {}
