"""The models that inference serves. Each takes `observations`, and gives a row for each."""

from collections.abc import Sequence

import numpy as np

from sparring.algorithms.average_policy import POLICY
from sparring.games.hidden import HiddenEncoding, checked_observations
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.perceptron.forward import PerceptronForward
from sparring.runtime.predictor import RowModel

ADVANTAGES = "advantages"
ADVANTAGE_NETWORKS = ("advantages_0", "advantages_1")


class _GameModel(RowModel):
    def __init__(
        self, encoding: HiddenEncoding, weights: Arrays, names: Sequence[str], device: str
    ) -> None:
        shape = (encoding.num_features, encoding.num_actions)
        self._encoding = encoding
        self._networks = [PerceptronForward(weights, name, shape, device) for name in names]
        self.device = self._networks[0].device

    def check(self, inputs: Arrays) -> int:
        return len(checked_observations(self._encoding, inputs, "observations"))


class AdvantageModel(_GameModel):
    """Each player has a network, so that fitting one leaves the other's strategy as it was."""

    def __init__(self, encoding: HiddenEncoding, weights: Arrays, device: str) -> None:
        super().__init__(encoding, weights, ADVANTAGE_NETWORKS, device)

    def outputs(self, observations: Array) -> Arrays:
        players = self._encoding.players(observations)
        advantages = np.empty((len(players), self._encoding.num_actions), np.float32)
        for player, network in enumerate(self._networks):
            rows = np.flatnonzero(players == player)
            if rows.size:
                advantages[rows] = network(observations.take(rows, axis=0), self._encoding.parts)
        return {"advantages": advantages}


class PolicyModel(_GameModel):
    def __init__(self, encoding: HiddenEncoding, weights: Arrays, device: str) -> None:
        super().__init__(encoding, weights, [POLICY], device)

    def outputs(self, observations: Array) -> Arrays:
        return {"logits": self._networks[0](observations, self._encoding.parts)}
