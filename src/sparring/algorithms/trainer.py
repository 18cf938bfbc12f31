"""The learner's part of an algorithm, as roles.

Every trainer is a `Trainer` and is `Checkpointable`. It has the other roles only if its algorithm
needs them, and the learner finds out with `isinstance`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, runtime_checkable

from pydantic import JsonValue

from sparring.kernels.arrays import Arrays
from sparring.runtime.progress import ProgressCallback

if TYPE_CHECKING:
    from sparring.networks.ranks import Ranks

Metrics: TypeAlias = Mapping[str, float]

Unit: TypeAlias = tuple[int, ...]
"""Names a piece of work that the trainer wants done once, with its present weights."""


Effort: TypeAlias = Mapping[str, int]
"""What a trainer asks of its actors in place of their settings. Only they read it."""

EFFORT_METRICS = ("effort", "simulations", "samples_per_insert")


class Compute(NamedTuple):
    """What a trainer may use besides its device."""

    threads: int = 1
    ranks: "Ranks | None" = None


ALONE = Compute()


class Supply(NamedTuple):
    """How self-play has kept up with the learner, in the last few seconds."""

    replicas: int
    lanes: int  # of each
    learner_busy: float  # a share of the time
    selfplay_held: float  # the share for which it waited to hand its experience in


@dataclass(frozen=True)
class TrainerState:
    """All that a trainer needs to carry on, apart from its weights and its replay memory."""

    arrays: Arrays
    notes: Mapping[str, JsonValue]  # a dump of the trainer's own record, which only it reads


class Trainer(Protocol):
    """At any time it wants experience or can train, or both."""

    def wants_experience(self) -> bool: ...

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        """Returns the samples taken, or takes none and raises `InputError` with the reason.

        `current` says that they were made with the weights that it has now.
        """

    def can_train(self) -> bool: ...

    def train(self) -> Metrics | None:
        """One short step. Metrics mean that the weights are due to be published."""

    def weights(self) -> Arrays:
        """Always finite."""


class Checkpointable(Protocol):
    def state(self) -> TrainerState: ...

    def unsaved_memory(self) -> tuple[Arrays, int]:
        """The replay memory added since the last call, and how many such segments, newest first
        and this one included, it takes to rebuild the memory."""

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None: ...


class CheckpointableTrainer(Trainer, Checkpointable, Protocol):
    pass


@runtime_checkable
class WorkIssuer(Protocol):
    """Its actors do the units that it names, in lockstep with it: it must train on one round's
    experience before it can take in the next round's."""

    def open_work(self) -> Sequence[Unit]:
        """The units that it is waiting for."""

    def is_finished(self) -> bool:
        """Whether it has trained on its last round."""


@runtime_checkable
class Pretrainer(Protocol):
    def pretrain_on(self, games: int, samples: int, parts: Iterable[Arrays]) -> None:
        """Makes `train` learn the run's imported games before it takes any more experience."""

    def is_pretraining(self) -> bool: ...


@runtime_checkable
class FinalFitter(Protocol):
    def needs_final_fit(self) -> bool:
        """Whether its weights need more training before they are used as the agent."""

    def final_fit(self, on_progress: ProgressCallback) -> None:
        """That training, which may take minutes."""


@runtime_checkable
class Counting(Protocol):
    """It learns as it ingests, so a version that it did not ask for has newer metrics too."""

    def metrics(self) -> Metrics: ...


@runtime_checkable
class Steerable(Protocol):
    """It can spend self-play that the learner has no time for. Its choices are in its state."""

    def steer(self, supply: Supply | None) -> None:
        """None returns it to its settings."""

    def effort(self) -> Effort: ...
