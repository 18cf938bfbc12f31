"""The parts that an algorithm hands to the four services, which know nothing else about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from sparring.algorithms.trainer import CheckpointableTrainer, Effort, TrainerState, Unit
from sparring.games.player import MatchKind, Player
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.compute import ALONE, Compute
from sparring.runtime.predictor import Model, Predictor

if TYPE_CHECKING:
    from sparring.networks.portable import PortableModule

MAX_SIMULATIONS = 20_000
"""For one move that a client or a command asks for."""

DEFAULT_ANALYSIS_SIMULATIONS = 200
MAX_MOVETIME = 60_000  # milliseconds, of one analysis
DEFAULT_LINES, MAX_LINES = 3, 16


@dataclass(frozen=True)
class Experience:
    arrays: Arrays
    samples: int
    games: int


@dataclass(frozen=True)
class Question:
    """A position or a hand as somebody typed it. Each game refuses the fields that it lacks."""

    fen: str
    moves: Sequence[str]
    simulations: int
    hole: str = ""
    board: str = ""
    movetime: int = 0  # milliseconds, in place of the simulations
    search: str = ""  # hold'em: as the player option of that name
    lines: int = DEFAULT_LINES  # board games: how many of the best moves get a `line`


@dataclass(frozen=True)
class RankedMove:
    move: str
    visits: int | None = None
    prior: float | None = None
    value: float | None = None  # for the side that plays it; None if never tried
    proof: str = ""  # or "win", "draw", "loss"
    probability: float | None = None  # where the agent mixes its moves
    line: Sequence[str] = field(default_factory=list)  # the move, and the play expected after it


@dataclass(frozen=True)
class Analysis:
    moves: Sequence[RankedMove]  # best first
    value: float | None
    ending: str  # empty while play goes on
    version: int = 0  # of the weights; whoever chose them fills it in
    equity: float | None = None  # in hold'em, against a random hand


@dataclass(frozen=True, eq=False)
class RangeStrategy:
    """What a hold'em agent does in one spot, with each of the H = 1,326 holes."""

    actions: list[str]  # [A], as "fold", "check", "call" and "r500"
    holes: list[str]  # [H], as "AsKd"
    probabilities: Array  # [H, A]; a row sums to 1, or is zero if the board blocks its hole

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RangeStrategy)
            and self.actions == other.actions
            and np.array_equal(self.probabilities, other.probabilities)
        )


@dataclass(frozen=True, eq=False)
class EncodedPosition:
    """One position, as an agent's module and its ONNX file take it."""

    inputs: dict[str, Array]  # each a batch of one
    columns: dict[str, int]  # each legal move's place in the logits


@dataclass(frozen=True)
class MemoryNeed:
    settings: tuple[str, ...]  # the keys that decide it
    bytes: int


@dataclass(frozen=True)
class Footprint:
    """One copy of each thing that takes much memory."""

    weights: MemoryNeed
    training: MemoryNeed  # a step's activations, on the network's device
    inference: MemoryNeed  # a batch's, likewise
    replay: MemoryNeed  # once it is full
    lane: MemoryNeed  # of self-play
    replay_is_on_device: bool = False


class Actor(Protocol):
    """Self-play's part."""

    def step(self) -> Experience | None:
        """Play for a moment, and hand over what is finished. May be retried if it raises."""


@runtime_checkable
class SteerableActor(Protocol):
    def steer(self, effort: Effort) -> None:
        """Between two steps. What it lacks, or cannot use, is as the settings say."""


class Algorithm(Protocol):
    def footprint(self) -> Footprint: ...

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        """For inference: every model of one weight version, by name."""

    def analyse(self, predictor: Predictor, question: Question) -> Analysis: ...

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        """One of its games as PGN, or "" if the game has no such form."""

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        """`seed` is the run's, then this actor's own. A step that takes a unit must finish it."""

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        """Starts from the weights given, or from new ones."""

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> Player[Any]:
        """The agent at full strength, with no exploration, for one of its settings' kinds."""


@runtime_checkable
class DataParallel(Protocol):
    """An algorithm whose trainer can share each batch with other ranks."""

    def batch_size(self) -> int: ...

    def follower(self, device: str, compute: Compute) -> Callable[[str, Arrays], None]:
        """Does this rank's part of each job that the trainer announces."""


@runtime_checkable
class Extensible(Protocol):
    """An algorithm that takes plug-ins."""

    def try_plugins(self) -> None:
        """Run those that its settings name on a few positions, or raise `InputError`."""


@runtime_checkable
class Inspectable(Protocol):
    """An algorithm whose network and samples can be taken out."""

    def module(self, weights: Arrays) -> "PortableModule": ...

    def encode(self, predictor: Predictor, question: Question) -> EncodedPosition: ...

    def samples(self, state: TrainerState, segments: Iterable[Arrays], count: int) -> Arrays:
        """From a checkpoint. They include the module's inputs."""


@runtime_checkable
class RangeAnalyser(Protocol):
    """What an algorithm for hold'em can do besides."""

    def analyse_range(self, predictor: Predictor, question: Question) -> RangeStrategy:
        """`analyse`, for every hole at once."""
