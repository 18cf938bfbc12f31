"""The half of a hold'em `Algorithm` that plays and analyses, whatever trained its policy."""

from sparring.algorithms.algorithm import Analysis, Question, RangeStrategy
from sparring.games.player import MatchKind
from sparring.holdem.blueprint.agent import HoldemAgent
from sparring.holdem.blueprint.analysis import analyse_hand, analyse_range
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.settings import CardModel
from sparring.holdem.player import StrategyPlayer
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Predictor


class HoldemAlgorithm:
    """Its predictors must have the card model and the average policy."""

    def __init__(self, holdem: Holdem, cards: CardModel) -> None:
        self._holdem, self._cards = holdem, cards

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        return analyse_hand(self._holdem, predictor, question)

    def analyse_range(self, predictor: Predictor, question: Question) -> RangeStrategy:
        return analyse_range(self._holdem, predictor, question)

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> StrategyPlayer:
        return StrategyPlayer(self._holdem.betting, HoldemAgent(self._holdem, predictor))

    def _fit_card_model(self, device: str, seed: int) -> Arrays:
        from sparring.holdem.blueprint.card_fit import fit_card_model
        from sparring.networks.devices import choose_device

        return fit_card_model(self._cards, choose_device(device), seed)
