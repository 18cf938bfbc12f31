"""Players that have been named and checked, but not started."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.player import MatchKind, Player
from sparring.core.predictor import Interruptible
from sparring.games.registry import XIANGQI, GameEntry
from sparring.players.baselines import BASELINES, start_baseline
from sparring.players.engine import EnginePlayer
from sparring.runs.model_file import StoredModel


@dataclass(frozen=True)
class Seat:
    """What a player is started with."""

    game: GameEntry
    kind: MatchKind
    simulations: int  # unless the spec has its own
    device: str
    rng: np.random.Generator
    on_step: Callable[[], None]  # to call often; it may sleep, or raise to cancel


@dataclass(frozen=True)
class PlayerSpec(ABC):
    label: str  # as it was typed
    name: str  # less the options
    options: Mapping[str, int]

    @property
    @abstractmethod
    def kinds(self) -> Sequence[MatchKind]:
        """Those that it can play, its own first."""

    @property
    def rules(self) -> str | None:
        """Of the only game that it plays, if there is only one."""
        return None

    @abstractmethod
    def start(self, seat: Seat) -> Player[Any]:
        """A player of the seat's kind. The caller closes it."""


@dataclass(frozen=True)
class BaselineSpec(PlayerSpec):
    @property
    def kinds(self) -> Sequence[MatchKind]:
        return [kind for kind, names in BASELINES.items() if self.name in names]

    def start(self, seat: Seat) -> Player[Any]:
        return start_baseline(self.name, seat.game, seat.kind, seat.rng)


@dataclass(frozen=True)
class EngineSpec(PlayerSpec):
    command: Sequence[str]

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return [MatchKind.BOARD]

    @property
    def rules(self) -> str:
        return XIANGQI

    def start(self, seat: Seat) -> Player[Any]:
        return EnginePlayer(self.name, self.command, self.options, seat.on_step)


@dataclass(frozen=True)
class ModelSpec(PlayerSpec):
    model: StoredModel

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return self.model.settings.match_kinds

    @property
    def rules(self) -> str:
        return self.model.settings.game_entry().rules

    def start(self, seat: Seat) -> Player[Any]:
        predictor = Interruptible(self.model.predictor(seat.device), seat.on_step)
        simulations = self.options.get("simulations", seat.simulations)
        algorithm = self.model.settings.build_algorithm()
        return algorithm.player(seat.kind, predictor, simulations, seat.rng)
