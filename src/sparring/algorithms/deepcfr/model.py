"""The models that inference serves. Each takes `observations`, and gives a row for each."""

from typing import Protocol

import numpy as np

from sparring.games.hidden import HiddenEncoding, checked_observations
from sparring.kernels.arrays import Array, Arrays, Floats
from sparring.runtime.predictor import RowModel

ADVANTAGES = "advantages"
ADVANTAGE_NETWORKS = ("advantages_0", "advantages_1")


class Forward(Protocol):
    device: str

    def __call__(self, observations: Array) -> Floats:
        """[B, A]."""


class _GameModel(RowModel):
    def __init__(self, encoding: HiddenEncoding, *networks: Forward) -> None:
        self._encoding = encoding
        self._networks = networks
        self.device = networks[0].device

    def check(self, inputs: Arrays) -> int:
        return len(checked_observations(self._encoding, inputs, "observations"))


class AdvantageModel(_GameModel):
    """Each player has a network, so that fitting one leaves the other's strategy as it was."""

    def outputs(self, observations: Array) -> Arrays:
        players = self._encoding.players(observations)
        advantages = np.empty((len(players), self._encoding.num_actions), np.float32)
        for player, network in enumerate(self._networks):
            rows = np.flatnonzero(players == player)
            if rows.size:
                advantages[rows] = network(observations.take(rows, axis=0))
        return {"advantages": advantages}


class PolicyModel(_GameModel):
    def outputs(self, observations: Array) -> Arrays:
        return {"logits": self._networks[0](observations)}
