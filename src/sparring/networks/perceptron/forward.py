"""A perceptron's forward pass from stored weights, on the CPU and without torch."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games.hidden import Part
from sparring.kernels.arrays import Array, Arrays, Floats, Ints
from sparring.kernels.compiled import kernel

SHARING_ROWS = 8192  # whose features are made together
BLOCK_ROWS = 512  # at once, so that their activations stay in the cache


def checked_layers(weights: Arrays, name: str, shape: tuple[int, int]) -> list[tuple[Any, Any]]:
    """Each weight [inputs, outputs] and bias. `shape` is what the game needs of the whole."""
    layers: list[tuple[Any, Any]] = []
    for place in itertools.count(step=2):  # a ReLU lies between two layers
        key = f"{name}.{place}"
        if f"{key}.weight" not in weights:
            break
        layers.append((weights[f"{key}.weight"].T.copy(), weights[f"{key}.bias"]))
    if not layers or (len(layers[0][0]), len(layers[-1][1])) != shape:
        raise InputError(f"the weights of {name} do not fit this game")
    if any(weight.shape[1:] != bias.shape for weight, bias in layers):
        raise InputError(f"a bias of {name} does not fit its layer")
    return layers


class PerceptronForward:
    device = "cpu"

    def __init__(
        self,
        weights: Arrays,
        name: str,
        shape: tuple[int, int],
        parts_of: Callable[[Array], list[Part]],
    ) -> None:
        self._layers = checked_layers(weights, name, shape)
        self._outputs = shape[1]
        self._parts_of = parts_of

    def __call__(self, observations: Array) -> Floats:
        outputs = np.empty((len(observations), self._outputs), np.float32)
        for start in range(0, len(observations), SHARING_ROWS):
            rows = slice(start, start + SHARING_ROWS)
            self._evaluate(self._parts_of(observations[rows]), outputs[rows])
        return outputs

    def _evaluate(self, parts: list[Part], outputs: Floats) -> None:
        """The first layer is a sum over the parts, so what rows share is multiplied once."""
        (first_weight, first_bias), *later = self._layers
        ends = np.cumsum([part.features.shape[1] for part in parts])
        terms = [
            part.features @ first_weight[end - part.features.shape[1] : end]
            for part, end in zip(parts, ends, strict=True)
        ]
        for start in range(0, len(outputs), BLOCK_ROWS):
            block = outputs[start : start + BLOCK_ROWS]
            values, bias = np.zeros((len(block), len(first_bias)), np.float32), first_bias
            for part, term in zip(parts, terms, strict=True):
                _add_rows(term, part.rows[start:], values)
            for weight, next_bias in later:
                _activate(values, bias)
                values, bias = values @ weight, next_bias
            np.add(values, bias, out=block)


@kernel
def _activate(values: Floats, bias: Floats) -> None:
    for row in range(len(values)):
        for unit in range(len(bias)):
            level = values[row, unit] + bias[unit]
            values[row, unit] = 0 if level < 0 else level


@kernel
def _add_rows(table: Floats, rows: Ints, values: Floats) -> None:
    for row in range(len(values)):
        term = table[rows[row]]
        for unit in range(len(term)):
            values[row, unit] += term[unit]
