"""Players that have been named and checked, but not started."""

import functools
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from sparring.algorithms.algorithm import Inspectable
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind, Player
from sparring.games.registry import XIANGQI, entry_classes
from sparring.llm.chat.model import ChatModel
from sparring.players.baselines import games_played_by, kinds_played_by
from sparring.players.engines.options import EngineOptions
from sparring.players.engines.session import EngineSession
from sparring.players.llm.contract import VERSION
from sparring.players.loaded_model import LoadedModel, loaded_model
from sparring.players.seat import MOVE_TIMEOUT, Seat
from sparring.runs.model_file import StoredModel
from sparring.runs.plugins import plugin_code

SIMULATIONS_AT_DEPTH_0 = 16  # that take as long as an engine does; each ply doubles them
UNLIMITED_DEPTH = 64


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

    @property
    def threads(self) -> int:
        return 1

    @property
    def searches(self) -> bool:
        """Whether it solves as it plays, which makes its hands slow."""
        return False

    @property
    def plays_one_game(self) -> bool:
        """At a time, since what it learned in one game would change its moves in another."""
        return False

    @abstractmethod
    def identity(self) -> str:
        """What its name stands for. If that changes, it is another player."""

    def check(self, game: GameEntry) -> None:  # noqa: B027  most have nothing to check
        """Raise `InputError` if it cannot play that game, although it plays its kind."""

    def check_reachable(self) -> None:  # noqa: B027  most need no server
        """Raise if it has a server that is not there. It is called before any game is played."""

    def check_starts(self) -> None:  # noqa: B027  most need no program
        """Raise if it has a program that will not start. It is called before anything is stored."""

    def code(self) -> Mapping[str, str]:
        """A digest for each plug-in that it plays with."""
        return {}

    def simulations(self, default: int) -> int:
        """Roughly its work for a move of a board game, which sizes its batches."""
        return 1

    @abstractmethod
    def start(self, seat: Seat) -> Player[Any]:
        """A player of the seat's kind. The caller closes it."""


@dataclass(frozen=True)
class BaselineSpec(PlayerSpec):
    @property
    def kinds(self) -> Sequence[MatchKind]:
        return kinds_played_by(self.name)

    def identity(self) -> str:
        return "a baseline"

    def check(self, game: GameEntry) -> None:
        if not any(baseline.name == self.name for baseline in game.baselines):
            games = " and ".join(games_played_by(self.name))
            raise InputError(f"{self.name} plays only {games}, not {game.name}")
        game.check_baseline(self.name)

    def simulations(self, default: int) -> int:
        return self.options.get("simulations", 1)

    def start(self, seat: Seat) -> Player[Any]:
        start = resolve_name(seat.game.baselines_of(seat.kind)[self.name].start)
        player: Player[Any] = start(self.name, self.options, seat)
        return player


@dataclass(frozen=True)
class EngineSpec(PlayerSpec):
    command: Sequence[str]
    own_options: EngineOptions

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return [MatchKind.BOARD]

    @property
    def rules(self) -> str:
        return XIANGQI

    @property
    def threads(self) -> int:
        return self.own_options.threads()

    @property
    def plays_one_game(self) -> bool:
        return True

    def identity(self) -> str:
        return f"the engine {shlex.join(self.command)}"

    def start(self, seat: Seat) -> Player[Any]:
        session = functools.partial(self._session, seat.move_timeout, seat.on_step)
        player: Player[Any] = resolve_name(seat.game.engine_player)(session, seat.on_step)
        return player

    def check_starts(self) -> None:
        self._session(MOVE_TIMEOUT, lambda: None).close()

    def simulations(self, default: int) -> int:
        by_depth = SIMULATIONS_AT_DEPTH_0 << self.options.get("depth", UNLIMITED_DEPTH)
        return min(by_depth, self.options.get("nodes", by_depth))

    def _session(self, move_timeout: float, on_wait: Callable[[], None]) -> EngineSession:
        terms = self.options, self.own_options, move_timeout
        return EngineSession(self.name, self.command, *terms, on_wait)


@dataclass(frozen=True)
class ModelSpec(PlayerSpec):
    model: StoredModel

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return self.model.settings.match_kinds

    @property
    def rules(self) -> str:
        return self.model.settings.game_entry().rules

    @property
    def threads(self) -> int:
        return self.options.get("threads", 1)

    @property
    def searches(self) -> bool:
        return self.model.settings.game_entry().solves_as_it_plays(self.options)

    def identity(self) -> str:
        model = self.model
        return f"version {model.version} of run {model.run_id} (weights {model.digest()[:12]})"

    def check(self, game: GameEntry) -> None:
        for owner, entry in entry_classes().items():
            for option in entry.model_options:
                if option in self.options and option not in game.model_options:
                    raise InputError(f"{option} is for {owner}, and {self.name} plays {game.name}")
        game.check_options(self.options, self.model.weights)

    def with_usual_options(self) -> "ModelSpec":
        """Its label names them, so that every result says what it measured."""
        game, spec = self.model.settings.game_entry(), self
        for option, text in game.usual_options(self.model.weights).items():
            rule = game.model_options[option]
            if option not in spec.options and callable(rule):
                label = f"{spec.label}{',' if spec.options else ':'}{option}={text}"
                spec = replace(spec, label=label, options={**spec.options, option: rule(text)})
        return spec

    def code(self) -> Mapping[str, str]:
        return plugin_code(self.model.settings, training=False)

    def simulations(self, default: int) -> int:
        return self.options.get("simulations", default)

    def start(self, seat: Seat) -> Player[Any]:
        return self.load(seat.device, seat.on_step).player(seat)

    def inspectable(self) -> Inspectable:
        algorithm = self.model.settings.build_algorithm()
        if not isinstance(algorithm, Inspectable):
            raise InputError(
                f"{self.name} plays from a table, and has no policy network; `strategy` gives "
                "its play, and the preset holdem trains a network"
            )
        return algorithm

    def load(self, device: str, on_step: Callable[[], None] = lambda: None) -> LoadedModel:
        settings = self.model.settings
        game, algorithm = settings.game_entry(), settings.build_algorithm()
        return loaded_model(game, algorithm, self.model.predictor(device), self.options, on_step)


@dataclass(frozen=True)
class LlmSpec(PlayerSpec):
    model: ChatModel
    known_as: str = ""  # in place of the server's id for it, if that does not last

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return list(MatchKind)

    def identity(self) -> str:
        """Without the URL, since a server may come back at another."""
        return f"the LLM {self.known_as or self.model.id}, with prompts of version {VERSION}"

    def check_reachable(self) -> None:
        from sparring.players.llm.asking import check_reachable

        check_reachable(self.model)

    def start(self, seat: Seat) -> Player[Any]:
        from sparring.players.llm.player import LlmPlayer

        return LlmPlayer(self.label, self.model, seat)


def has_llm(players: Sequence[PlayerSpec]) -> bool:
    return any(isinstance(player, LlmSpec) for player in players)
