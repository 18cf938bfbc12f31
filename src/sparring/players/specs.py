"""Players that have been named and checked, but not started."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.errors import InputError
from sparring.games.player import MatchKind, Player
from sparring.games.registry import HOLDEM, XIANGQI, GameEntry
from sparring.llm.chat_model import ChatModel
from sparring.players.baselines import BASELINES, SPIEL_BASELINES, check_baseline, start_baseline
from sparring.players.engines.options import EngineOptions
from sparring.players.engines.session import EngineSession
from sparring.players.llm.contract import VERSION
from sparring.players.seat import MOVE_TIMEOUT, Seat
from sparring.runs.model_file import StoredModel
from sparring.runs.plugins import plugin_code
from sparring.runtime.predictor import Interruptible
from sparring.xiangqi.engine.limits import MAX_DEPTH, NO_SEARCH

SIMULATIONS_AT_DEPTH_0 = 16  # that take as long as an engine does; each ply doubles them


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
        """Whether it solves streets of hold'em as it plays, which makes its hands slow."""
        return self.options.get("search", NO_SEARCH) != NO_SEARCH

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
        if self.name in SPIEL_BASELINES:
            return [SPIEL_BASELINES[self.name].kind]
        return [kind for kind, names in BASELINES.items() if self.name in names]

    def identity(self) -> str:
        return "a baseline"

    def check(self, game: GameEntry) -> None:
        check_baseline(self.name, game)

    def simulations(self, default: int) -> int:
        return self.options.get("simulations", 1)

    def start(self, seat: Seat) -> Player[Any]:
        return start_baseline(self.name, self.options, seat)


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
        from sparring.xiangqi.uci.outside_player import EnginePlayer

        return EnginePlayer(lambda: self._session(seat.move_timeout, seat.on_step), seat.on_step)

    def check_starts(self) -> None:
        self._session(MOVE_TIMEOUT, lambda: None).close()

    def simulations(self, default: int) -> int:
        by_depth = SIMULATIONS_AT_DEPTH_0 << self.options.get("depth", MAX_DEPTH)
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

    def identity(self) -> str:
        model = self.model
        return f"version {model.version} of run {model.run_id} (weights {model.digest()[:12]})"

    def check(self, game: GameEntry) -> None:
        for option, only in (("movetime", XIANGQI), ("search", HOLDEM)):
            if option in self.options and game.name != only:
                raise InputError(f"{option} is for {only}, and {self.name} plays {game.name}")

    def code(self) -> Mapping[str, str]:
        return plugin_code(self.model.settings, training=False)

    def simulations(self, default: int) -> int:
        return self.options.get("simulations", default)

    def start(self, seat: Seat) -> Player[Any]:
        uses_clock = seat.on_clock and "simulations" not in self.options
        if "movetime" in self.options or (uses_clock and seat.game.name == XIANGQI):
            from sparring.xiangqi.engine.player import TimedPlayer

            return TimedPlayer(self.model, self.options, seat)
        predictor = Interruptible(self.model.predictor(seat.device), seat.on_step)
        simulations = self.options.get("simulations", seat.simulations)
        algorithm = self.model.settings.build_algorithm()
        player = algorithm.player(seat.kind, predictor, simulations)
        if self.searches:
            from sparring.holdem.search.player import searching

            return searching(player, self.options["search"], seat.on_step)
        return player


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
