"""What differs between the kinds of match: the game loop, and the figures that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.opening import Opening
from sparring.games.player import MatchKind, Player
from sparring.kernels.arrays import Array
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.openings import Book
from sparring.matches.records import CrossTable, GameRecord, Pairs
from sparring.matches.referee import Refereed
from sparring.players.specs import LlmSpec
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import Exploitation, MatchResult, PlayerRating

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


class Pace(NamedTuple):
    """What makes the games of two players slow."""

    simulations: int  # the slower player's work for a move of a board game
    solves: bool  # a player does, or AIVAT
    has_llm: bool
    is_timed: bool
    plays_one_game: bool


class LlmExploiter(Protocol):
    def exploit(
        self, replies: Path | None, seed: int, on_progress: ProgressCallback
    ) -> Exploitation: ...


class Arena(ABC, Generic[TurnT]):
    """Its constructor raises `InputError` if the game cannot be played this way."""

    kind: ClassVar[MatchKind]
    default_games: ClassVar[int]
    llm_games: ClassVar[int]  # the default with an LLM, whose games are dear
    max_games: ClassVar[int]
    max_total: ClassVar[int]  # of all the pairs of a tournament
    has_elo: ClassVar[bool]  # or else it is rated by winnings
    options: ClassVar[frozenset[str]]  # those of a match that only some arenas take

    def __init__(self, game: GameEntry) -> None:
        self.game = game

    def check_games(self, games: int) -> None:
        if games > self.max_games:
            raise InputError(f"a match of {self.game.name} has at most {self.max_games:,} games")

    def usual_opponent(self) -> str:
        """The strongest baseline that takes no time to think."""
        baselines = self.game.baselines_of(self.kind).values()
        return [baseline.name for baseline in baselines if not baseline.work][-1]

    def openings(self, count: int, seed: int, book: Book | None) -> Sequence[Opening]:
        """One for each pair of games, or none if they begin with a deal."""
        return []

    @abstractmethod
    def batch_size(self, pace: Pace) -> int:
        """Networks are many times quicker on many games than on one, and a kill loses a batch."""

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
    def rate(self, ratings: Sequence[PlayerRating], results: CrossTable, anchor: int) -> None:
        """Adds its figures to each player's rating. The anchor is a place among them."""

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

    def llm_exploiter(self, player: LlmSpec, config: ExploitConfig) -> LlmExploiter:
        raise InputError(
            "an LLM is exploited by asking it at every information state, so it needs a small "
            f"game of hidden information, not {self.game.name}; give --game kuhn or --game leduc"
        )

    def policy_table(self, player: Player[TurnT]) -> PolicyTable:
        raise self._no_policy("export", "export its network with --format onnx")

    def _no_policy(self, verb: str, advice: str = "measure it with `sparring match`") -> InputError:
        return InputError(
            f"an agent for {self.game.name} searches, so it has no fixed policy to {verb}; {advice}"
        )
