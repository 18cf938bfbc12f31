"""Deep CFR in hold'em, behind the `Algorithm` interface."""

from collections.abc import Mapping

from sparring.algorithms.algorithm import EncodedPosition, Question
from sparring.algorithms.deepcfr.algorithm import DeepCfr
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.algorithms.trainer import Metrics
from sparring.holdem.blueprint.algorithm import HoldemAlgorithm
from sparring.holdem.blueprint.analysis import observe_hand
from sparring.holdem.blueprint.card_model import CardModel, card_metrics
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.settings import CardFit
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Model, Predictor


class HoldemDeepCfr(DeepCfr, HoldemAlgorithm):
    def __init__(self, settings: DeepCfrSettings, holdem: Holdem, cards: CardFit) -> None:
        HoldemAlgorithm.__init__(self, holdem, cards)
        DeepCfr.__init__(self, settings, holdem)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        return {**super().models(weights, device), CARD_MODEL: CardModel(weights)}

    def encode(self, predictor: Predictor, question: Question) -> EncodedPosition:
        return self._encoded(*observe_hand(self._holdem, predictor, question))

    def _fit_fixed_weights(self, device: str, seed: int) -> Arrays:
        return self._fit_card_model(device, seed)

    def _fixed_metrics(self, weights: Arrays) -> Metrics:
        return card_metrics(weights)
