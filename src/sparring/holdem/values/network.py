"""The value network in use, and its way from inference to whoever searches with it."""

from collections.abc import Sequence

import numpy as np

from sparring.games.hidden import Part
from sparring.holdem.values.features import HOLE_FEATURES, SPOT_FEATURES, Features
from sparring.holdem.values.names import VALUES
from sparring.kernels.arrays import Array, Arrays, Floats
from sparring.networks.perceptron.forward import PerceptronForward
from sparring.runtime.predictor import Predictor

INPUTS = HOLE_FEATURES + SPOT_FEATURES


class ValueNetwork:
    """Gives each hole's gain: what the turn's and the river's betting add to its worth if the hand
    were checked down, as a share of the pot."""

    def __init__(self, weights: Arrays) -> None:
        self._forward = PerceptronForward(weights, VALUES, (INPUTS, 1), "cpu")

    def gains(self, features: Features) -> Floats:
        """[S, H]."""
        spots, holes = features.holes.shape[:2]
        listed = features.holes.reshape(spots * holes, -1)

        def parts_of(rows: Array) -> list[Part]:
            own = listed[rows[0] : rows[-1] + 1].astype(np.float32, copy=False)
            return [Part(own, rows - rows[0]), Part(features.spots, rows // holes)]

        rows = np.arange(len(listed), dtype=np.int32)
        return self._forward(rows, parts_of).reshape(spots, holes)


class ValueWeights:
    """A model that answers with the values' weights: a search makes too many calls to send each."""

    device = "cpu"

    def __init__(self, weights: Arrays) -> None:
        self._weights = {key: weights[key] for key in weights if key.startswith(f"{VALUES}.")}

    def check(self, inputs: Arrays) -> int:
        return 1

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        return [self._weights] * len(batches)


def value_weights(predictor: Predictor) -> Arrays:
    """Empty until the blueprint is finished."""
    return predictor.predict(VALUES, {}).outputs
