"""The parts that an algorithm hands to the four services, which know nothing else about it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from sparring.arrays import Arrays
from sparring.games.game import Game
from sparring.games.player import Player
from sparring.predictor import Model, Predictor

Metrics: TypeAlias = Mapping[str, float]

MAX_SIMULATIONS = 20_000
"""For one move that a client or a command asks for."""


@dataclass(frozen=True)
class Experience:
    arrays: Arrays
    samples: int
    games: int


@dataclass(frozen=True)
class RankedMove:
    move: str
    visits: int
    prior: float
    value: float | None  # for the side that plays it; None if never tried
    proof: str  # "win", "draw", "loss" or ""


@dataclass(frozen=True)
class Analysis:
    moves: Sequence[RankedMove]  # best first
    value: float
    ending: str  # empty while play goes on


@dataclass(frozen=True)
class TrainerState:
    """All that a trainer needs to carry on, apart from its weights and its memory."""

    arrays: Arrays
    notes: Mapping[str, Any]  # JSON


class Actor(Protocol):
    """Self-play's part."""

    version: int  # of the weights that it last played with

    def step(self) -> Experience | None:
        """Advance all its games, and hand over those that ended. May be retried if it raises."""


class Trainer(Protocol):
    """The learner's part. At any time it wants experience or can train, or both."""

    def wants_experience(self) -> bool: ...

    def ingest(self, arrays: Arrays) -> int:
        """Returns the samples taken, or takes none and raises `InputError` with the reason."""

    def can_train(self) -> bool: ...

    def train(self) -> Metrics | None:
        """One short step. Metrics mean that the weights are due to be published."""

    def weights(self) -> Arrays:
        """Always finite."""

    def state(self) -> TrainerState: ...

    def unsaved_memory(self) -> tuple[Arrays, int]:
        """The memory added since the last call, and how many such segments, newest first and
        this one included, it takes to rebuild the memory."""

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None: ...


class Algorithm(Protocol):
    @property
    def game(self) -> Game: ...

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        """For inference: every model of one weight version, by name."""

    def analyse(
        self, predictor: Predictor, fen: str, moves: Sequence[str], simulations: int
    ) -> Analysis: ...

    def actor(self, predictor: Predictor, seed: Sequence[int]) -> Actor: ...

    def trainer(self, weights: Arrays | None, device: str, seed: int) -> Trainer:
        """Starts from the weights given, or from new ones."""

    def player(self, predictor: Predictor, simulations: int) -> Player:
        """For the evaluator: the agent at full strength, with no exploration."""
