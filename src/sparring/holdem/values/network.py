"""A value network in use, and its way from inference to whoever searches with it."""

from collections.abc import Sequence

import numpy as np

from sparring.holdem.values.features import HOLE_FEATURES, SPOT_FEATURES, Features
from sparring.holdem.values.names import VALUES, is_of_values
from sparring.kernels.arrays import Arrays, Floats, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import Lanes, if_above, loader, spreader, store
from sparring.networks.perceptron.forward import checked_layers
from sparring.runtime.predictor import Predictor

INPUTS = HOLE_FEATURES + SPOT_FEATURES
HOLES_AT_ONCE, UNITS_AT_ONCE = 16, 4  # which fill the registers

load, spread = loader(HOLES_AT_ONCE), spreader(HOLES_AT_ONCE)


class ValueNetwork:
    """Gives each hole's gain: what the betting to come adds to its worth if the hand were checked
    down, as a share of the pot. A search spends most of its time here, so it is compiled."""

    def __init__(self, weights: Arrays, name: str) -> None:
        (first, first_bias), *hidden, last = checked_layers(weights, name, (INPUTS, 1))
        units = len(first_bias)
        width = max(units + -units % UNITS_AT_ONCE, HOLE_FEATURES)
        # The last layer has only a column. Units that pad the others are always 0.
        self._layers = np.zeros((len(hidden) + 2, width, width), np.float32)
        self._biases = np.zeros((len(hidden) + 2, width), np.float32)
        layers = [(first[:HOLE_FEATURES], first_bias), *hidden, last]
        for depth, (weight, bias) in enumerate(layers):
            self._layers[depth, : weight.shape[0], : weight.shape[1]] = weight
            self._biases[depth, : len(bias)] = bias
        self._of_spots = np.pad(first[HOLE_FEATURES:], [(0, 0), (0, width - units)])

    def gains(self, features: Features) -> Floats:
        """[S, H], for at least sixteen holes."""
        columns = np.ascontiguousarray(np.moveaxis(features.holes, -1, 0), np.float32)
        spots, holes = columns.shape[1:]
        biases = np.tile(self._biases, (spots, 1, 1))
        biases[:, 0] += features.spots @ self._of_spots
        levels = aligned_zeros((2, self._biases.shape[1], HOLES_AT_ONCE), np.float32)
        gains = np.empty((spots, holes), np.float32)
        _forward(columns.reshape(HOLE_FEATURES, -1), self._layers, biases, levels, gains)
        return gains


@rare_kernel
def _forward(
    columns: Floats, layers: Floats, biases: Floats, levels: Floats, gains: Floats
) -> None:
    """The lanes hold holes. The last block of a spot may overlap the one before."""
    spots, holes = gains.shape
    last = len(layers) - 1
    for spot in range(spots):
        for block in range(0, holes, HOLES_AT_ONCE):
            start = min(block, holes - HOLES_AT_ONCE)
            for feature in range(HOLE_FEATURES):
                store(levels[0], feature, 0, load(columns, feature, spot * holes + start))
            for depth in range(last):
                inputs = levels[depth % 2] if depth else levels[0][:HOLE_FEATURES]
                _activate(inputs, layers[depth], biases[spot, depth], levels[1 - depth % 2])
            gain = spread(biases[spot, last, 0])
            for unit in range(layers.shape[1]):
                gain += spread(layers[last, unit, 0]) * load(levels[last % 2], unit, 0)
            store(gains, spot, start, gain)


@kernel
def _activate(inputs: Floats, layer: Floats, bias: Floats, outputs: Floats) -> None:
    for unit in range(0, len(outputs), UNITS_AT_ONCE):
        a, b = spread(bias[unit]), spread(bias[unit + 1])
        c, d = spread(bias[unit + 2]), spread(bias[unit + 3])
        for row in range(len(inputs)):
            level, weights = load(inputs, row, 0), layer[row][unit:]
            a += spread(weights[0]) * level
            b += spread(weights[1]) * level
            c += spread(weights[2]) * level
            d += spread(weights[3]) * level
        store(outputs, unit, 0, _relu(a))
        store(outputs, unit + 1, 0, _relu(b))
        store(outputs, unit + 2, 0, _relu(c))
        store(outputs, unit + 3, 0, _relu(d))


@kernel
def _relu(level: Lanes) -> Lanes:
    return if_above(level, spread(0), level, spread(0))


class ValueWeights:
    """A model that answers with the values' weights: a search makes too many calls to send each."""

    device = "cpu"

    def __init__(self, weights: Arrays) -> None:
        self._weights = {key: weights[key] for key in weights if is_of_values(key)}

    def check(self, inputs: Arrays) -> int:
        return 1

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        return [self._weights] * len(batches)


def value_weights(predictor: Predictor) -> Arrays:
    """Empty until the blueprint is finished."""
    return predictor.predict(VALUES, {}).outputs
