"""Builds the run's network as a torch module, on the right device."""

import torch
from torch import nn

from sparring.algorithms.alphazero.plugins.loading import NETWORK
from sparring.algorithms.alphazero.plugins.network import PluginNet, own_module
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.errors import InputError
from sparring.games.game import Encoding
from sparring.kernels.arrays import Arrays
from sparring.networks.devices import choose_device
from sparring.networks.portable import (
    PortableModule,
    PortablePlugin,
    PortableResNet,
    PortableSparse,
)
from sparring.networks.resnet.module import ResNet
from sparring.networks.sparse.module import SparseNet
from sparring.runtime.throughput import keep_freed_activations


def prepare_to_train(settings: AlphaZeroSettings, threads: int) -> None:
    """The sparse network has threads of its own. With one, OMP_NUM_THREADS still decides."""
    if settings.network.kind != "sparse":
        keep_freed_activations()
        if threads > 1:
            torch.set_num_threads(threads)


def build_network(
    settings: AlphaZeroSettings, encoding: Encoding, weights: Arrays | None, device: str
) -> nn.Module:
    shape = settings.network
    network: nn.Module
    if plugin := NETWORK.load(settings):
        network = PluginNet(plugin, encoding).to(choose_device(device))
    elif shape.kind == "sparse":
        network = SparseNet(shape.sparse_inputs(encoding), shape.width)
    else:
        mixed = settings.training.mixed_precision
        with torch.device(choose_device(device)):
            network = ResNet(encoding, shape.width, shape.blocks, mixed=mixed)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if weights is not None:
        tensors = {name: torch.tensor(array) for name, array in weights.items()}
        try:
            own_module(network).load_state_dict(tensors)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"the weights do not fit the network: {cause}") from None
    return network


def portable_network(
    settings: AlphaZeroSettings, encoding: Encoding, weights: Arrays, example: Arrays
) -> PortableModule:
    with torch.random.fork_rng(devices=[]):  # its first weights must not use up the caller's seed
        network = build_network(settings, encoding, weights, "cpu")
    kinds = {"sparse": PortableSparse, "resnet": PortableResNet}
    return kinds.get(settings.network.kind, PortablePlugin)(own_module(network), example)
