"""The parts that need torch. Selfplay replicas never import this module."""

import math

from pydantic import Field
from torch import nn

from sparring.plugins import LossPlugin, NetworkPlugin


class Mlp(NetworkPlugin):
    hidden: int = Field(128, ge=1, description="units in each hidden layer")
    layers: int = Field(2, ge=1, le=16, description="hidden layers")

    def build(self, plane_shape, num_actions):
        return Perceptron(math.prod(plane_shape), self.hidden, self.layers, num_actions)


class Perceptron(nn.Module):
    def __init__(self, inputs, hidden, layers, num_actions):
        super().__init__()
        self.trunk = nn.Sequential(nn.Flatten())
        for size in [inputs] + [hidden] * (layers - 1):
            self.trunk.extend([nn.Linear(size, hidden), nn.ReLU()])
        self.policy = nn.Linear(hidden, num_actions)
        self.value = nn.Linear(hidden, 1)

    def forward(self, planes):
        features = self.trunk(planes)
        return self.policy(features), self.value(features).tanh().squeeze(1)


class EntropyBonus(LossPlugin):
    weight: float = Field(0.01, ge=0, le=1, description="of the policy's entropy")

    def loss(self, batch):
        entropy = -(batch.log_policy.exp() * batch.log_policy).sum(dim=1)
        return -self.weight * entropy.mean()
