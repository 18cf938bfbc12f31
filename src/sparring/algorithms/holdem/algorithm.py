"""The half of a hold'em `Algorithm` that plays and analyses, whatever trained its policy."""

from sparring.algorithms.holdem.agent import HoldemAgent
from sparring.algorithms.holdem.analysis import analyse_hand, analyse_range
from sparring.algorithms.holdem.settings import CardModel
from sparring.core.algorithm import Analysis, Question, RangeStrategy
from sparring.core.arrays import Arrays
from sparring.core.player import MatchKind
from sparring.core.predictor import Predictor
from sparring.games.poker.game import Holdem
from sparring.games.poker.player import StrategyPlayer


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
        from sparring.algorithms.devices import choose_device
        from sparring.algorithms.holdem.card_fit import fit_card_model

        return fit_card_model(self._cards, choose_device(device), seed)
