"""The settings of a run of Deep CFR in one of OpenSpiel's games."""

from typing import TYPE_CHECKING

from sparring.games.player import MatchKind
from sparring.openspiel.entry import OpenSpielEntry
from sparring.runs.deepcfr import DeepCfrRun
from sparring.runs.settings import Demand

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm


class SpielDeepCfrRun(DeepCfrRun):
    # A board match is to meet a player that searches, in a game with nothing hidden.
    match_kinds = (MatchKind.OPENSPIEL, MatchKind.BOARD)

    def build_algorithm(self) -> "Algorithm":
        from sparring.openspiel.deepcfr.algorithm import SpielDeepCfr

        return SpielDeepCfr(self, OpenSpielEntry(self.game).spiel_game())

    def demand(self) -> Demand:
        return Demand(0.25, 1, 0.67)  # its batches need no preparing, which is what threads do
