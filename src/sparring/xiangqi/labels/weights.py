"""The engine's network on its way from inference to a self-play replica."""

import functools
from collections.abc import Sequence

import numpy as np

from sparring.kernels.arrays import Arrays, aligned, column
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.predictor import Prediction, Predictor
from sparring.xiangqi.engine.alpha_beta.network import Network, quantised

ENGINE_NETWORK = "engine_network"


class EngineNetworkModel:
    """Answers with the whole network if `whole` is set. Any answer tells the weights' version."""

    device = "cpu"

    def __init__(self, forward: SparseForward) -> None:
        self._forward = forward

    @functools.cached_property
    def _network(self) -> Arrays:
        return quantised(self._forward)._asdict()

    def check(self, inputs: Arrays) -> int:
        return len(column(inputs, "whole", np.uint8, 1))

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        return [self._network if batch["whole"][0] else {} for batch in batches]


class NewestNetwork:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._held: tuple[int, Network] | None = None

    def get(self) -> Network:
        """It is fetched only when its version has changed."""
        if self._held is None or self._held[0] != self._ask(whole=False).version:
            answer = self._ask(whole=True)
            arrays = {name: aligned(array) for name, array in answer.outputs.items()}
            self._held = answer.version, Network(**arrays)
        return self._held[1]

    def _ask(self, *, whole: bool) -> Prediction:
        return self._predictor.predict(ENGINE_NETWORK, {"whole": np.array([whole], np.uint8)})
