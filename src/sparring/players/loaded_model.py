"""A trained model in use. A game that has a search of its own extends it."""

import dataclasses
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any

from sparring.algorithms.algorithm import Algorithm, Analysis, Question, RangeStrategy
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import Player
from sparring.players.seat import Seat
from sparring.runtime.predictor import Interruptible, LocalPredictor


@dataclasses.dataclass
class LoadedModel:
    game: GameEntry
    algorithm: Algorithm
    predictor: LocalPredictor
    options: Mapping[str, int]  # of its spec
    on_step: Callable[[], None]  # is called often. It may sleep, or raise to cancel

    def player(self, seat: Seat) -> Player[Any]:
        simulations = self.options.get("simulations", seat.simulations)
        return self.algorithm.player(seat.kind, self._interruptible(), simulations)

    def in_own_notation(self, question: Question) -> Question:
        """For a game whose moves can be written in several ways."""
        return question

    def analyse(self, question: Question) -> Analysis:
        if question.movetime:
            raise InputError("movetime is for xiangqi; in other games, give simulations")
        if question.search.lower() not in ("", "none"):
            raise InputError("search is for holdem; other games have no such option")
        analysis = self.algorithm.analyse(self._interruptible(), question)
        return dataclasses.replace(analysis, version=self.predictor.version)

    def analyse_range(self, question: Question) -> RangeStrategy:
        raise InputError(f"strategy is for holdem, not {self.game.name}; use analyze or as_policy")

    def _interruptible(self) -> Interruptible:
        return Interruptible(self.predictor, self.on_step)


def loaded_model(
    game: GameEntry,
    algorithm: Algorithm,
    predictor: LocalPredictor,
    options: Mapping[str, int] | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> LoadedModel:
    kind: type[LoadedModel] = resolve_name(game.loaded_model)
    return kind(game, algorithm, predictor, options or {}, on_step)
