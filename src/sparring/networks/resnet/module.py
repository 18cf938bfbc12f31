"""AlphaZero's residual tower, of any width and depth."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Ints

POLICY_CHANNELS, VALUE_CHANNELS, VALUE_UNITS = 16, 8, 128


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(width, width, 3), _convolution(width, width, 3)
        # Each block begins as the identity, so that a deep tower trains like a shallow one.
        nn.init.zeros_(self.second.get_parameter("1.weight"))

    def forward(self, planes: Tensor) -> Tensor:
        return torch.relu(planes + self.second(torch.relu(self.first(planes))))


class ResNet(nn.Module):
    def __init__(self, encoding: Encoding, width: int, blocks: int, *, mixed: bool) -> None:
        super().__init__()
        planes, height, across = encoding.plane_shape
        self._encoding = encoding
        self._mixed = mixed
        self.tower = nn.Sequential(
            _convolution(planes, width, 3),
            nn.ReLU(),
            *(_Block(width) for _ in range(blocks)),
            _convolution(width, POLICY_CHANNELS + VALUE_CHANNELS, 1),
            nn.ReLU(),
        )
        slots = int(encoding.policy_slots.max()) + 1
        self.policy = nn.Linear(POLICY_CHANNELS * height * across, slots)
        self.value = nn.Sequential(
            nn.Linear(VALUE_CHANNELS * height * across, VALUE_UNITS),
            nn.ReLU(),
            nn.Linear(VALUE_UNITS, 1),
            nn.Tanh(),
        )

    def forward(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_mixed):
            trunk = self.tower(self.planes(observations, torch.float32))
        return self.heads(trunk, counts, moves)

    @property
    def device(self) -> torch.device:
        return self.policy.weight.device

    @property
    def is_mixed(self) -> bool:
        return self._mixed and self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)

    def planes(self, observations: Array, dtype: torch.dtype) -> Tensor:
        planes = torch.from_numpy(self._encoding.planes(observations)).to(self.device)
        return planes.to(dtype, memory_format=torch.channels_last)

    def heads(self, trunk: Tensor, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        rows = np.repeat(np.arange(len(counts)) * self.policy.out_features, counts)
        legal = torch.from_numpy(rows + self._encoding.policy_slots.take(moves)).to(self.device)
        logits, values = self.dense_heads(trunk)
        return logits.flatten()[legal], values

    def dense_heads(self, trunk: Tensor) -> tuple[Tensor, Tensor]:
        # The heads stay in float32: search compares values that bfloat16 cannot tell apart.
        for_policy, for_value = torch.split(trunk.float(), [POLICY_CHANNELS, VALUE_CHANNELS], dim=1)
        return self.policy(for_policy.flatten(1)), self.value(for_value.flatten(1)).squeeze(1)
