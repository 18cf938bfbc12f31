"""The agent of every CFR algorithm: the model that gives the logits of its average policy."""

from collections.abc import Mapping

import numpy as np

from sparring.algorithms.algorithm import RankedMove
from sparring.kernels.arrays import Array, Floats
from sparring.runtime.predictor import Predictor, predict_rows

POLICY = "policy"


class AveragePolicy:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def __call__(self, observations: Array, legal: Array) -> Floats:
        return softmax(predict_rows(self._predictor, POLICY, observations)["logits"], legal)


def softmax(logits: Floats, legal: Array | bool = True) -> Floats:
    masked = np.where(legal, logits, np.float32(-np.inf))
    probs = np.exp(masked - masked.max(axis=1, keepdims=True))
    return np.asarray(probs / probs.sum(axis=1, keepdims=True), np.float32)


def ranked(policy: Mapping[str, float]) -> list[RankedMove]:
    order = sorted(policy, key=lambda move: -policy[move])
    return [RankedMove(move, probability=float(policy[move])) for move in order]
