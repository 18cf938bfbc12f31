"""Deep CFR in one of OpenSpiel's games, behind the `Algorithm` interface."""

from typing import Any

from sparring.algorithms.algorithm import Analysis, EncodedPosition, Question
from sparring.algorithms.average_policy import AveragePolicy
from sparring.algorithms.deepcfr.algorithm import DeepCfr
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.errors import InputError
from sparring.games.player import MatchKind, Player
from sparring.openspiel.deepcfr.analysis import analyse_spiel, observe_spiel
from sparring.openspiel.deepcfr.player import BoardPolicyPlayer
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.player import PolicyPlayer
from sparring.runtime.predictor import Predictor

MAX_UNIT_NODES = 2_000_000


class SpielDeepCfr(DeepCfr):
    def __init__(self, settings: DeepCfrSettings, game: SpielGame) -> None:
        super().__init__(settings, game)
        self._spiel = game
        nodes = game.size.traversal
        most = int(MAX_UNIT_NODES / max(nodes, 1))
        if settings.traversal.unit_size(0) > most:
            raise InputError(
                f"a traversal of {settings.game} visits about {nodes:,.0f} "
                f"decisions; set traversal.unit and traversal.traversals to {most} or less"
            )

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        return analyse_spiel(self._spiel, predictor, question)

    def encode(self, predictor: Predictor, question: Question) -> EncodedPosition:
        return self._encoded(*observe_spiel(self._spiel, question))

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> Player[Any]:
        if kind == MatchKind.BOARD:
            return BoardPolicyPlayer(self._spiel.encoding, AveragePolicy(predictor))
        return PolicyPlayer(AveragePolicy(predictor))
