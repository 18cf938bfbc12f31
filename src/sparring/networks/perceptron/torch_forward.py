"""The forward pass in torch: for a GPU, and for a plug-in's module anywhere."""

import torch
from torch import nn

from sparring.kernels.arrays import Array, Floats
from sparring.networks.perceptron.batches import Features
from sparring.networks.perceptron.layers import outputs_of
from sparring.networks.transfers import fetching, moved, sent


class TorchForward:
    """Only the observations go to the device, where their features are built."""

    def __init__(self, module: nn.Module, features: Features, device: torch.device) -> None:
        self.device = str(device)
        self._device = device
        self._module = moved(module, device).eval()
        self._features = features

    @torch.inference_mode()
    def __call__(self, observations: Array) -> Floats:
        features = self._features(sent(observations, self._device))
        (outputs,) = fetching(outputs_of(self._module, features))()
        return outputs
