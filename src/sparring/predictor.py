"""The one seam between search and networks: arrays in, arrays and a weight version out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from sparring.arrays import Arrays


@dataclass(frozen=True)
class Prediction:
    outputs: Arrays
    version: int


class Predictor(Protocol):
    def predict(self, model: str, inputs: Arrays) -> Prediction: ...


class Model(Protocol):
    device: str

    def check(self, inputs: Arrays) -> int:
        """The rows in a batch from outside, or `InputError` if it is not safe to evaluate."""

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        """Each batch's outputs, from one pass over them all."""


@dataclass(frozen=True)
class LocalPredictor:
    """One weight version, evaluated in this process."""

    models: Mapping[str, Model]
    version: int

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        return Prediction(self.models[model].evaluate([inputs])[0], self.version)


@dataclass(frozen=True)
class Interruptible:
    """Calls `heed` before each prediction; it may sleep, or raise to end a long search."""

    predictor: Predictor
    heed: Callable[[], None]

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        self.heed()
        return self.predictor.predict(model, inputs)
