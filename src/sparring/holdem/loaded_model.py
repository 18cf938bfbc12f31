"""A hold'em model in use: its blueprint, and from some street on the solver."""

import dataclasses
from typing import TYPE_CHECKING

from sparring.algorithms.algorithm import Analysis, Question, RangeAnalyser, RangeStrategy
from sparring.games.player import MatchKind
from sparring.holdem.player import StrategyPlayer, values_of
from sparring.holdem.search.streets import NO_SEARCH, first_searched_street, usual_search
from sparring.players.loaded_model import LoadedModel
from sparring.players.seat import Seat

if TYPE_CHECKING:
    from sparring.holdem.search.analysis import SearchAnalyser


@dataclasses.dataclass
class LoadedHoldemModel(LoadedModel):
    """The solver's kernels take time to load, so they are imported only for a search."""

    # By first street. Each keeps its last solutions.
    _analysers: dict[int, "SearchAnalyser"] = dataclasses.field(default_factory=dict)

    def player(self, seat: Seat) -> StrategyPlayer:
        street = self.options.get("search", NO_SEARCH)
        if street == NO_SEARCH:
            return self._blueprint()
        from sparring.holdem.search.player import searching

        return searching(self._blueprint(), street, self.on_step)

    def analyse(self, question: Question) -> Analysis:
        analyser = self._analyser(question)
        analysis = super().analyse(dataclasses.replace(question, search=""))
        return analyser.revised(analysis, question) if analyser else analysis

    def analyse_range(self, question: Question) -> RangeStrategy:
        assert isinstance(self.algorithm, RangeAnalyser)
        analyser = self._analyser(question)
        strategy = self.algorithm.analyse_range(self.predictor, question)
        return analyser.revised_range(strategy, question) if analyser else strategy

    def _blueprint(self) -> StrategyPlayer:
        player = self.algorithm.player(MatchKind.HOLDEM, self._interruptible(), 1)
        assert isinstance(player, StrategyPlayer)
        return player

    def _analyser(self, question: Question) -> "SearchAnalyser | None":
        usual = usual_search(values_of(self._blueprint().strategy))
        street = self.options.get("search", first_searched_street(usual))
        if question.search:
            street = first_searched_street(question.search)
        if street == NO_SEARCH:
            return None
        if street not in self._analysers:
            from sparring.holdem.search.analysis import SearchAnalyser

            self._analysers[street] = SearchAnalyser(self._blueprint(), street, self.on_step)
        return self._analysers[street]
