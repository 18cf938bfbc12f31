"""Alternating updates: wait for one player's traversals, fit its advantages, issue the other's.

`reservoir` is Deep CFR (Brown et al., arXiv 1811.00164). `bootstrapped` is Deep DCFR+
(arXiv 2511.08174), which fits each iteration's advantages on top of the last network's.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from pydantic import BaseModel, JsonValue

from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.deepcfr.barrier import Barrier, BarrierNotes, Round
from sparring.algorithms.deepcfr.memory import Reservoir, ReservoirNotes
from sparring.algorithms.deepcfr.model import ADVANTAGE_NETWORKS
from sparring.algorithms.deepcfr.networks import NETWORKS, build_networks
from sparring.algorithms.deepcfr.settings import MAX_UNITS, DeepCfrSettings, DeepCfrTraining
from sparring.algorithms.surplus import adjusted
from sparring.algorithms.trainer import (
    Checkpointable,
    Effort,
    FinalFitter,
    Metrics,
    Steerable,
    Supply,
    Trainer,
    TrainerState,
    Unit,
    WorkIssuer,
)
from sparring.games.hidden import HiddenEncoding
from sparring.kernels.arrays import Array, Arrays, concatenate
from sparring.networks.compute import Compute
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.samples import samples_in
from sparring.runtime.progress import ProgressCallback

WAITING = "waiting"  # before the names of a round's samples, in a checkpoint
STEPS_A_REPORT = 50
# Below this share of the time, the learner waits too long for extra units.
BUSY_TARGET, OVERLAPPED_BUSY_TARGET = 0.5, 0.8


class DeepCfrNotes(BaseModel):
    """The trainer's part of checkpoint.json."""

    ingested: int
    waiting: list[int] | None  # the iteration and the player of a round yet to be learned
    policy_due: bool
    polished: bool  # the final fit is done
    effort: float
    open_effort: float  # of the units that are out
    rng: dict[str, JsonValue]
    barrier: BarrierNotes
    memories: dict[str, ReservoirNotes]


def falling_rates(training: DeepCfrTraining, steps: int, iteration: int = 0) -> Array:
    """For one fit. It falls in a line, from a start that falls geometrically over the schedule."""
    start, end = training.learning_rate, training.final_learning_rate
    if training.schedule_iterations:
        start *= (end / start) ** min(iteration / training.schedule_iterations, 1)
    return np.linspace(start, end, steps)


class DeepCfrTrainer(Trainer, Checkpointable, WorkIssuer, FinalFitter, Steerable):
    """The policy is fitted while the replicas traverse, since they do not need it.

    With `traversal.overlap`, so is an advantage network: a round waits until the next one's units
    are out. Those are then played with the traverser's newest network, and its opponent's last
    but one.
    """

    def __init__(
        self,
        settings: DeepCfrSettings,
        encoding: HiddenEncoding,
        weights: Arrays,
        device: torch.device,
        seed: int,
        compute: Compute,
        fixed_metrics: Metrics,
    ) -> None:
        """`weights` has any that the game fits only once, and may have the networks."""
        self._fixed_metrics = fixed_metrics
        self._settings = training = settings.training
        self._device = device
        self._overlaps = settings.traversal.overlap
        self._networks = build_networks(settings, encoding, device, compute)
        self._fixed = {k: v for k, v in weights.items() if k.partition(".")[0] not in NETWORKS}
        if len(self._fixed) < len(weights):
            for network in self._networks.values():
                network.load(weights)
        remembered = NETWORKS if training.variant == "reservoir" else [POLICY]
        self._memories = {
            name: Reservoir(name, encoding, training.memory, device) for name in remembered
        }
        self._barrier = Barrier(settings.traversal, encoding)
        self._rng = np.random.default_rng(seed)
        self._ingested, self._effort = 0, 1.0
        self._usual_units = settings.traversal.units()
        self._waiting: Round | None = None
        self._policy_due = False
        self._finalized = True
        self._losses: dict[str, float] = {}

    def open_work(self) -> Sequence[Unit]:
        return [] if self.is_finished() else self._barrier.missing()

    def is_finished(self) -> bool:
        return 0 < self._settings.iterations < self._barrier.iteration

    def wants_experience(self) -> bool:
        return not self.can_train()

    def can_train(self) -> bool:
        return bool(self._waiting) or self._policy_due or self._barrier.is_full()

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        count = self._barrier.hold(arrays, current=current)
        self._ingested += count
        return count

    def train(self) -> Metrics | None:
        if self._waiting:
            self._learn_the_round()
            return None
        if self._policy_due:
            self._policy_due = False
            self._fit_policy(self._rates(self._settings.policy_steps))
            return None
        self._waiting, self._finalized = self._barrier.release(self._effort), False
        if not self._overlaps or self.is_finished():
            self._learn_the_round()
        return self._metrics()

    def steer(self, supply: Supply | None) -> None:
        """Each replica may have as many units as one alone would work on at once."""
        if not supply:
            self._effort = 1.0
            return
        units = min(supply.replicas * min(self._usual_units, supply.lanes), MAX_UNITS)
        target = OVERLAPPED_BUSY_TARGET if self._overlaps else BUSY_TARGET
        self._effort = adjusted(self._effort, supply, target, units / self._usual_units)

    def effort(self) -> Effort:
        return {}  # each unit's name says how many there are

    def needs_final_fit(self) -> bool:
        return not self._finalized and self._settings.final_policy_steps > 0

    def final_fit(self, on_progress: ProgressCallback) -> None:
        self._learn_the_round()
        rates = falling_rates(self._settings, self._settings.final_policy_steps)
        for start in range(0, len(rates), STEPS_A_REPORT):
            on_progress(start / len(rates))
            self._fit_policy(rates[start : start + STEPS_A_REPORT])
        self._policy_due, self._finalized = False, True

    def weights(self) -> Arrays:
        return self._fixed | {k: v for n in self._networks.values() for k, v in n.weights().items()}

    def state(self) -> TrainerState:
        notes = DeepCfrNotes(
            ingested=self._ingested,
            waiting=[self._waiting.iteration, self._waiting.player] if self._waiting else None,
            policy_due=self._policy_due,
            polished=self._finalized,
            effort=self._effort,
            open_effort=self._barrier.effort(),
            rng=dict(self._rng.bit_generator.state),
            barrier=self._barrier.notes(),
            memories={name: memory.notes() for name, memory in self._memories.items()},
        )
        moments = {k: v for n in self._networks.values() for k, v in n.adam.moments().items()}
        arrays = {**moments, **self._barrier.arrays()}
        if self._waiting:
            arrays |= concatenate(self._waiting.advantages).named(f"{WAITING}.advantages")
            arrays |= concatenate(self._waiting.strategies).named(f"{WAITING}.strategies")
        return TrainerState(arrays, notes.model_dump())

    def unsaved_memory(self) -> tuple[Arrays, int]:
        parts, counts = zip(*(memory.unsaved() for memory in self._memories.values()), strict=True)
        return {name: array for part in parts for name, array in part.items()}, max(counts)

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        notes = DeepCfrNotes.model_validate(state.notes)
        self._ingested, self._rng.bit_generator.state = notes.ingested, notes.rng
        self._policy_due, self._finalized = notes.policy_due, notes.polished
        self._barrier.restore(state.arrays, notes.barrier, notes.open_effort)
        self._effort = notes.effort
        if notes.waiting:
            iteration, player = notes.waiting
            advantages = samples_in(state.arrays, f"{WAITING}.advantages")
            strategies = samples_in(state.arrays, f"{WAITING}.strategies")
            self._waiting = Round(iteration, player, [advantages], [strategies])
        for network in self._networks.values():
            network.adam.restore_moments(state.arrays)
        for name, memory in self._memories.items():
            memory.restore_notes(notes.memories[name])
        for segment in segments:
            for memory in self._memories.values():
                memory.restore_segment(segment)

    def _learn_the_round(self) -> None:
        waiting, self._waiting = self._waiting, None
        if not waiting:
            return
        iteration, network = waiting.iteration, ADVANTAGE_NETWORKS[waiting.player]
        advantages = DeviceSamples.joined(waiting.advantages, self._device)
        strategies = DeviceSamples.joined(waiting.strategies, self._device)
        if self._settings.variant == "reservoir":
            self._remember(POLICY, strategies, iteration)
            self._remember(network, advantages, iteration)
            advantages = self._memories[network].samples()
        else:
            self._remember(POLICY, strategies, iteration**2)
            advantages = self._bootstrapped(network, advantages, iteration)
        self._fit(network, advantages, self._rates(self._settings.advantage_steps))
        self._policy_due = not self.is_finished()

    def _remember(self, name: str, samples: DeviceSamples, weight: float) -> None:
        weighted = samples._replace(weights=samples.weights * float(weight))
        self._memories[name].add(weighted, self._rng)

    def _bootstrapped(self, name: str, samples: DeviceSamples, iteration: int) -> DeviceSamples:
        if not len(samples.weights):
            return samples
        regrets = self._networks[name].outputs(samples.observations).relu_()
        discount = (iteration - 1) ** 2 / ((iteration - 1) ** 2 + 1)
        return samples._replace(targets=discount * regrets + samples.targets)

    def _rates(self, steps: int) -> Array:
        return falling_rates(self._settings, steps, self._barrier.iteration)

    def _fit_policy(self, rates: Array) -> None:
        self._fit(POLICY, self._memories[POLICY].samples(), rates)

    def _fit(self, name: str, samples: DeviceSamples, rates: Array) -> None:
        if len(rates) and len(samples.weights) and self._ingested >= self._settings.min_samples:
            losses = self._networks[name].fit(samples, rates, self._rng)
            metric = "policy_loss" if name == POLICY else "advantage_loss"
            self._losses[metric] = losses.own
            if self._networks[name].has_extra_loss:
                self._losses[f"extra_{metric}"] = losses.extra

    def _metrics(self) -> Metrics:
        metrics: dict[str, float] = {
            "iterations": self._barrier.iteration - 1,
            "memory": sum(map(len, self._memories.values())),
            "memory_bytes": sum(memory.nbytes() for memory in self._memories.values()),
        }
        if (effort := self._barrier.effort()) > 1:
            metrics["effort"] = effort
        totals = self._barrier.totals.model_dump()
        return {**metrics, **totals, **self._losses, **self._fixed_metrics}
