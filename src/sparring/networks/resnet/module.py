"""AlphaZero's residual tower, of any width and depth."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Ints
from sparring.networks.legal_logits import legal_logits
from sparring.networks.planes import planes_on
from sparring.networks.resnet import policy_head

DENSE_CHANNELS, VALUE_CHANNELS, VALUE_UNITS = 16, 8, 128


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


class Heads(NamedTuple):
    """They stay in float32: search compares values that bfloat16 cannot tell apart."""

    policy: nn.Module
    value: nn.Module

    def __call__(self, trunk: Tensor) -> tuple[Tensor, Tensor]:
        """A logit for every slot, and the values."""
        channels = trunk.float()
        for_policy, for_value = channels[:, :-VALUE_CHANNELS], channels[:, -VALUE_CHANNELS:]
        if isinstance(self.policy, nn.Linear):
            for_policy = for_policy.flatten(1)
        return self.policy(for_policy), self.value(for_value.flatten(1)).squeeze(1)


class ResNet(nn.Module):
    def __init__(
        self, encoding: Encoding, width: int, blocks: int, *, mixed: bool, convolutional: bool
    ) -> None:
        """`convolutional` is for the policy head, and needs an encoding that has squares."""
        super().__init__()
        planes, height, across = encoding.plane_shape
        self.encoding = encoding
        self._mixed = mixed
        policy_channels = policy_head.CHANNELS if convolutional else DENSE_CHANNELS
        self.tower = nn.Sequential(
            _convolution(planes, width, 3),
            nn.ReLU(),
            *(_Block(width) for _ in range(blocks)),
            _convolution(width, policy_channels + VALUE_CHANNELS, 1),
            nn.ReLU(),
        )
        self.policy: nn.Module
        if convolutional:
            assert encoding.squares
            self.policy = policy_head.ConvolutionalPolicy(encoding.squares, across)
        else:
            slots = int(encoding.policy_slots.max()) + 1
            self.policy = nn.Linear(DENSE_CHANNELS * height * across, slots)
        self.value = nn.Sequential(
            nn.Linear(VALUE_CHANNELS * height * across, VALUE_UNITS),
            nn.ReLU(),
            nn.Linear(VALUE_UNITS, 1),
            nn.Tanh(),
        )

    def forward(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        device = next(self.parameters()).device
        planes = planes_on(device, self.encoding, observations, torch.float32)
        with torch.autocast("cuda", torch.bfloat16, enabled=self.is_mixed_on(device)):
            trunk = self.tower(planes)
        logits, values = self.heads()(trunk)
        return legal_logits(logits, self.encoding, counts, moves), values

    def heads(self) -> Heads:
        return Heads(self.policy, self.value)

    def is_mixed_on(self, device: torch.device) -> bool:
        return self._mixed and device.type == "cuda" and torch.cuda.is_bf16_supported(False)
