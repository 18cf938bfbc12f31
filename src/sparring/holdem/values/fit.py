"""Fits a value network to the newest labels, and measures it on those of held-out boards."""

from collections.abc import Iterable

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from sparring.algorithms.trainer import Metrics, TrainerState
from sparring.holdem.values.features import HOLE_FEATURES, SPOT_FEATURES, Features
from sparring.holdem.values.labels import HOLES_A_SEAT, Labels
from sparring.holdem.values.names import ERROR, SPOTS
from sparring.holdem.values.network import INPUTS, ValueNetwork
from sparring.holdem.values.settings import ValueTraining
from sparring.kernels.arrays import Array, Arrays, prefixed, under
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.layers import new_layers
from sparring.networks.perceptron.network import Fitting, Perceptron
from sparring.networks.perceptron.samples import WeightedSamples

CPU = torch.device("cpu")
ROWS_A_SPOT = 2
STEPS_AT_ONCE = 32
MEASURED_ROWS = 1000  # the newest that are held out
QUADRATIC_WITHIN = 0.03  # of the pot
LEAST_AVERAGING = 0.02
NEWEST = "newest."  # before the names of the weights that are not averaged


class FitNotes(BaseModel):
    rows: int = 0  # taken in
    steps: int = 0
    published: int = 0  # the spots behind the last version that it asked for
    segments: list[int] = []  # the rows of those saved, oldest first


def huber(outputs: Tensor, targets: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
    errors = outputs - targets
    slopes = (errors / QUADRATIC_WITHIN).clamp(-1, 1)
    return slopes * (errors - slopes * QUADRATIC_WITHIN / 2), slopes


class ValueFit:
    """The weights that it gives are a running mean of those that it trains."""

    def __init__(self, name: str, settings: ValueTraining, weights: Arrays, seed: int) -> None:
        self._name, self._settings, self._seed, self._notes = name, settings, seed, FitNotes()
        fitting = Fitting(self._inputs, huber, settings.batch_size, settings.weight_decay)
        torch.manual_seed(seed)
        layers = new_layers(INPUTS, 1, settings.width, settings.depth)
        self._network = Perceptron(name, layers, fitting, CPU)
        self._mean = {key: weights.get(key, new) for key, new in self._network.weights().items()}
        rows = ROWS_A_SPOT * settings.window
        self._memory = Labels(
            holes=np.zeros((rows, HOLES_A_SEAT, HOLE_FEATURES), np.float16),
            spots=np.zeros((rows, SPOT_FEATURES), np.float32),
            gains=np.zeros((rows, HOLES_A_SEAT), np.float16),
            is_held_out=np.zeros(rows, np.uint8),
        )
        self._saved_rows = 0
        self._metrics: Metrics | None = None  # until the labels or the weights change

    @property
    def spots(self) -> int:
        return self._notes.rows // ROWS_A_SPOT

    def add(self, labels: Labels) -> None:
        places = (self._notes.rows + np.arange(len(labels.gains))) % len(self._memory.gains)
        for kept, new in zip(self._memory, labels, strict=True):
            kept[places] = new
        self._notes.rows += len(places)
        self._metrics = None

    def owes_steps(self) -> bool:
        return self._notes.steps + STEPS_AT_ONCE <= self.spots * self._settings.steps_a_spot

    def train(self) -> bool:
        """Returns whether a version is due. Early on, that is whenever the spots have doubled."""
        notes, settings = self._notes, self._settings
        if len(rows := self._newest(len(self._memory.gains), held_out=False)):
            self._fit(rows, np.random.default_rng([self._seed, notes.steps]))
        notes.steps += STEPS_AT_ONCE
        self._metrics = None
        if self.spots - notes.published < min(notes.published, settings.spots_a_version):
            return False
        notes.published = self.spots
        return True

    def network(self) -> ValueNetwork:
        return ValueNetwork(self._mean, self._name)

    def weights(self) -> Arrays:
        figures: dict[str, Array] = {SPOTS: np.array([self._notes.published], np.int32)}
        if error := self.metrics().get("value_error"):
            figures[ERROR] = np.array([error], np.float32)
        return self._mean | prefixed(f"{self._name}.", figures)

    def metrics(self) -> Metrics:
        self._metrics = self._metrics or {"spots": self.spots, **self._errors()}
        return self._metrics

    def state(self) -> TrainerState:
        newest = prefixed(NEWEST, self._network.weights())
        return TrainerState({**newest, **self._network.adam.moments()}, self._notes.model_dump())

    def unsaved_memory(self) -> tuple[Arrays, int]:
        notes, capacity = self._notes, len(self._memory.gains)
        places = np.arange(max(self._saved_rows, notes.rows - capacity), notes.rows) % capacity
        self._saved_rows = notes.rows
        notes.segments.append(len(places))
        while sum(notes.segments[1:]) >= min(notes.rows, capacity) and len(notes.segments) > 1:
            del notes.segments[0]
        return self._memory.take(places)._asdict(), len(notes.segments)

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        notes = FitNotes.model_validate(state.notes)
        self._network.load(under(NEWEST, state.arrays))
        self._network.adam.restore_moments(state.arrays)
        parts = [Labels(*(segment[name] for name in Labels._fields)) for segment in segments]
        notes.segments = [len(part.gains) for part in parts]
        self._notes.rows = notes.rows - sum(notes.segments)
        for part in parts:
            self.add(part)
        self._notes, self._saved_rows = notes, notes.rows

    def _errors(self) -> Metrics:
        """Mean ones, as shares of the pot."""
        labels = self._memory.take(self._newest(MEASURED_ROWS, held_out=True))
        if not len(labels.gains):
            return {}
        found = self.network().gains(Features(labels.holes, labels.spots))
        return {
            "value_error": float(np.abs(found - labels.gains).mean()),
            "check_down_error": float(np.abs(labels.gains).mean(dtype=np.float32)),
        }

    def _newest(self, most: int, *, held_out: bool) -> Array:
        capacity = len(self._memory.gains)
        places = np.arange(max(self._notes.rows - capacity, 0), self._notes.rows) % capacity
        return np.asarray(places[self._memory.is_held_out[places] == held_out][-most:])

    def _fit(self, rows: Array, rng: np.random.Generator) -> None:
        count = STEPS_AT_ONCE * self._settings.batch_size
        cells = rng.choice(rows, count) * HOLES_A_SEAT + rng.integers(HOLES_A_SEAT, size=count)
        targets = self._memory.gains.reshape(-1, 1)[cells]
        samples = DeviceSamples.of(WeightedSamples(cells, targets, np.ones(count, np.float32)), CPU)
        self._network.fit(samples, np.full(STEPS_AT_ONCE, self._settings.learning_rate), rng)
        share = max(STEPS_AT_ONCE / (STEPS_AT_ONCE + self._notes.steps / 8), LEAST_AVERAGING)
        for key, newest in self._network.weights().items():
            self._mean[key] = (1 - share) * self._mean[key] + share * newest

    def _inputs(self, drawn: Tensor) -> Tensor:
        cells = drawn.numpy()
        holes = self._memory.holes.reshape(-1, HOLE_FEATURES)[cells]
        spots = self._memory.spots[cells // HOLES_A_SEAT]
        return torch.from_numpy(np.hstack([holes, spots], dtype=np.float32))
