"""A running average of the weights, which is what plays.

A high learning rate learns fast but leaves the weights noisy. Their average has little of that
noise, so it is as if the rate had been lowered just before every version, however long the run is.
"""

import contextlib
from collections.abc import Iterator

import torch
from torch import nn

from sparring.kernels.arrays import Arrays
from sparring.networks.adam import to_arrays

STEPS_AN_UPDATE = 4
NEWEST = "newest."  # before a weight's name, in a checkpoint


class WeightAverage:
    """Polynomial-decay averaging (Shamir and Zhang, ICML 2013): its span grows with the run."""

    def __init__(self, network: nn.Module, share: float) -> None:
        """The mean age of what it holds is about `share` of the steps. With 0 it is the network."""
        self._newest = network.state_dict()
        self._share = share
        self.tensors = {name: t.clone() if share else t for name, t in self._newest.items()}

    @torch.no_grad()
    def update(self, steps: int) -> None:
        if not self._share or steps % STEPS_AN_UPDATE:
            return
        weight = STEPS_AN_UPDATE / (STEPS_AN_UPDATE + self._share * steps)
        for average, newest in zip(self.tensors.values(), self._newest.values(), strict=True):
            if average.is_floating_point():
                average.lerp_(newest, weight)
            else:
                average.copy_(newest)

    @contextlib.contextmanager
    def in_the_network(self) -> Iterator[None]:
        kept = {name: t.clone() for name, t in self._newest.items() if self._share}
        for name in kept:
            self._newest[name].copy_(self.tensors[name])
        yield
        for name, tensor in kept.items():
            self._newest[name].copy_(tensor)

    def newest(self) -> Arrays:
        """The network's own weights, which a checkpoint needs beside the average."""
        return to_arrays({NEWEST + name: t for name, t in self._newest.items() if self._share})

    def restore_newest(self, arrays: Arrays) -> None:
        """A run may turn averaging on or off when it resumes. It then goes on from its model."""
        for name, tensor in self._newest.items():
            if self._share and NEWEST + name in arrays:
                tensor.copy_(torch.tensor(arrays[NEWEST + name]))
