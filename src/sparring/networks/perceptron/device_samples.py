"""A perceptron's samples, on the device that trains it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sparring.networks.perceptron.samples import WeightedSamples
from sparring.networks.transfers import sent


class DeviceSamples(NamedTuple):
    """The columns of `WeightedSamples`."""

    observations: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, samples: WeightedSamples, device: torch.device) -> "DeviceSamples":
        return cls(*(sent(array, device) for array in samples))

    @classmethod
    def joined(cls, parts: Sequence[WeightedSamples], device: torch.device) -> "DeviceSamples":
        columns = zip(*(cls.of(part, device) for part in parts), strict=True)
        return cls(*map(torch.cat, columns))

    def take(self, rows: Tensor) -> "DeviceSamples":
        return DeviceSamples(*(tensor.index_select(0, rows) for tensor in self))

    def part(self, rows: slice) -> "DeviceSamples":
        return DeviceSamples(*(tensor[rows] for tensor in self))

    def on_host(self) -> WeightedSamples:
        return WeightedSamples(*(tensor.cpu().numpy() for tensor in self))
