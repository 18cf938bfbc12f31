"""The one seam between search and networks: arrays in, arrays and a weight version out."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sparring.kernels.arrays import Array, Arrays

MAX_ROWS = 16_384
"""In one request."""

MAX_REQUEST_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Prediction:
    outputs: Arrays
    version: int


class Predictor(Protocol):
    def predict(self, model: str, inputs: Arrays) -> Prediction: ...


def predict_rows(predictor: Predictor, model: str, observations: Array) -> Arrays:
    """For a model with a row of each output to a row of `observations`, however many there are."""
    rows = min(MAX_ROWS, max(MAX_REQUEST_BYTES // observations[:1].nbytes, 1))
    parts = [
        predictor.predict(model, {"observations": observations[start : start + rows]}).outputs
        for start in range(0, len(observations), rows)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Model(Protocol):
    device: str

    def check(self, inputs: Arrays) -> int:
        """The rows in a batch from outside, or `InputError` if it is not safe to evaluate."""

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        """Each batch's outputs, from one pass over them all."""


def concatenate_input(batches: Sequence[Arrays], name: str) -> Array:
    """That input of all the batches, end to end."""
    return batches[0][name] if len(batches) == 1 else np.concatenate([b[name] for b in batches])


def split_output(output: Array, batches: Sequence[Arrays], name: str) -> list[Array]:
    """Each batch's part of an output that has a row for each row of that input."""
    ends = [0, *itertools.accumulate(len(batch[name]) for batch in batches)]
    return [output[start:end] for start, end in itertools.pairwise(ends)]


class RowModel(ABC):
    """A `Model` that takes `observations`, and gives a row of each output for each."""

    device: str

    @abstractmethod
    def check(self, inputs: Arrays) -> int: ...

    @abstractmethod
    def outputs(self, observations: Array) -> Arrays: ...

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        outputs = self.outputs(concatenate_input(batches, "observations"))
        parts = (split_output(rows, batches, "observations") for rows in outputs.values())
        return [dict(zip(outputs, part, strict=True)) for part in zip(*parts, strict=True)]


@dataclass(frozen=True)
class LocalPredictor:
    """One weight version, evaluated in this process."""

    models: Mapping[str, Model]
    version: int

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        return Prediction(self.models[model].evaluate([inputs])[0], self.version)


@dataclass(frozen=True)
class Interruptible:
    """Calls `on_step` before each prediction; it may sleep, or raise to end a long search."""

    predictor: Predictor
    on_step: Callable[[], None]

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        self.on_step()
        return self.predictor.predict(model, inputs)
