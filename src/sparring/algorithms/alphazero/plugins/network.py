"""A plug-in's torch module, behind the interface of the built-in networks."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sparring.algorithms.alphazero.plugins.actions import policy_size
from sparring.algorithms.plugins.checks import checked_module
from sparring.errors import InputError
from sparring.games.game import Encoding
from sparring.kernels.arrays import Actions, Array, Floats, Ints
from sparring.networks.legal_logits import legal_logits
from sparring.networks.planes import planes_on
from sparring.networks.transfers import fetching
from sparring.plugins import NetworkPlugin

MEASURED_ROWS = 2  # batch normalisation refuses one


class PluginNet(nn.Module):
    def __init__(self, plugin: NetworkPlugin, encoding: Encoding) -> None:
        super().__init__()
        self._encoding = encoding
        self._actions = policy_size(encoding)
        self.module = checked_module(plugin.build(encoding.plane_shape, self._actions))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Tensor, Tensor]:
        device = self.device
        outputs = self.module(plugin_planes(device, self._encoding, observations))
        wanted = [[len(counts), self._actions], [len(counts)]]
        if (shapes := _shapes(outputs)) != wanted:
            raise InputError(
                f"the module must return logits {wanted[0]} and values {wanted[1]} "
                f"for a batch of {len(counts)}, not {shapes}"
            )
        return legal_logits(outputs[0], self._encoding, counts, moves).float(), outputs[1].float()


def own_module(network: nn.Module) -> nn.Module:
    """The module as its author built it. Whatever is stored has the names that it has there."""
    return network.module if isinstance(network, PluginNet) else network


class PluginForward:
    def __init__(self, network: PluginNet) -> None:
        self.device = str(network.device)
        self._network = network.eval()

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        with torch.inference_mode():
            logits, values = self._network(observations, counts, moves)
            # The search takes a value beyond 1 for better than a win.
            fetched = fetching(logits, values.clamp(-1, 1))
        logits_here, values_here = fetched()
        return logits_here, values_here


class NetworkSize(NamedTuple):
    """In bytes."""

    weights: int
    all_layers: int  # their outputs for one position
    largest_layer: int


def measure(plugin: NetworkPlugin, encoding: Encoding) -> NetworkSize:
    """On torch's meta device, which allocates nothing, so that a huge network can be refused."""
    try:
        return _measure(plugin, encoding, "meta")
    except (RuntimeError, TypeError):  # the module reads a tensor's values, which meta has not
        return _measure(plugin, encoding, "cpu")


def plugin_planes(device: torch.device, encoding: Encoding, observations: Array) -> Tensor:
    return planes_on(device, encoding, observations, torch.float32).contiguous()


def _measure(plugin: NetworkPlugin, encoding: Encoding, device: str) -> NetworkSize:
    layers = [torch.float32.itemsize * math.prod(encoding.plane_shape)]

    def note_output(_layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor):
            layers.append(output.nbytes // MEASURED_ROWS)

    with torch.device(device), torch.no_grad():
        module = PluginNet(plugin, encoding).module
        for layer in module.modules():
            if not list(layer.children()):
                layer.register_forward_hook(note_output)
        module(torch.zeros(MEASURED_ROWS, *encoding.plane_shape))
    weights = sum(tensor.nbytes for tensor in module.state_dict().values())
    return NetworkSize(weights, sum(layers), max(layers))


def _shapes(outputs: object) -> object:
    if isinstance(outputs, tuple | list):
        return [_shapes(output) for output in outputs]
    return list(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
