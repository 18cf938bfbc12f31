"""What differs between the kinds of match: the game loop, and the figures that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from sparring.errors import InputError
from sparring.games.opening import Opening
from sparring.games.player import MatchKind, Player
from sparring.games.registry import GameEntry
from sparring.kernels.arrays import Array
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.records import GameRecord, Pairs
from sparring.matches.referee import Refereed
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import Exploitation, MatchResult

TurnT = TypeVar("TurnT")

PolicyTable: TypeAlias = Mapping[str, Mapping[int, float]]
"""Each action's probability, by information state."""


@dataclass(frozen=True)
class Batch:
    """Games of one pairing that are played together. A game's opening or deal and its random
    draws depend only on the seed, its number and its players, whatever batch it comes in."""

    numbers: Array  # [B], as in `GameRecord`
    seed: int
    names: tuple[str, str]  # of A and B
    openings: Sequence[Opening] = ()  # one for each board game
    texts: bool = False  # whether the records are to have them
    aivat: bool = False

    def part(self, rows: Array) -> "Batch":
        openings = [self.openings[row] for row in rows] if self.openings else ()
        return replace(self, numbers=self.numbers[rows], openings=openings)


class Arena(ABC, Generic[TurnT]):
    """Its constructor raises `InputError` if the game cannot be played this way."""

    kind: ClassVar[MatchKind]
    default_games: ClassVar[int]
    llm_games: ClassVar[int]  # the default with an LLM, whose games are dear
    max_games: ClassVar[int]

    def __init__(self, game: GameEntry) -> None:
        self.game = game

    def check_games(self, games: int) -> None:
        if games > self.max_games:
            raise InputError(f"a match of {self.game.name} has at most {self.max_games:,} games")

    def rounds(self, numbers: Array) -> list[Array]:
        """The rows of a batch, in the groups that `play` takes."""
        return [np.arange(len(numbers))]

    @abstractmethod
    def play(
        self, players: Sequence[Refereed], batch: Batch, on_progress: ProgressCallback
    ) -> list[GameRecord]:
        """One of the `rounds`, between A and B. It restarts them, with a row for each record."""

    @abstractmethod
    def result(self, pairs: Pairs) -> MatchResult:
        """The figures of at least one pair."""

    @abstractmethod
    def are_legal(self, turn: TurnT, actions: Array) -> Array:
        """For each game of the turn."""

    @abstractmethod
    def concessions(self, turn: TurnT) -> Array:
        """What stands for a lapse in each game: in poker, a fold."""

    def checked(self, config: ExploitConfig) -> ExploitConfig:
        """With its defaults filled in, or `InputError` if this game cannot be exploited so."""
        raise self._no_policy("exploit")

    def exploit(
        self, player: Player[TurnT], config: ExploitConfig, on_progress: ProgressCallback
    ) -> Exploitation:
        """For a checked config."""
        raise self._no_policy("exploit")

    def policy_table(self, player: Player[TurnT]) -> PolicyTable:
        raise self._no_policy("export")

    def _no_policy(self, verb: str) -> InputError:
        return InputError(
            f"an agent for {self.game.name} searches, so it has no fixed policy to {verb}; "
            "measure it with `sparring match`"
        )
