"""Builds the run's network as a torch module, on the right device."""

import torch
from torch import nn

from sparring.algorithms.alphazero.model import PolicyValueForward
from sparring.algorithms.alphazero.plugins.network import PluginForward, PluginNet, own_module
from sparring.algorithms.alphazero.settings import (
    NETWORK_SLOT,
    AlphaZeroSettings,
)
from sparring.algorithms.plugins.loading import load_plugin
from sparring.games.game import Encoding
from sparring.kernels.arrays import Arrays
from sparring.networks.devices import choose_device
from sparring.networks.portable import (
    PortableModule,
    PortablePlugin,
    PortableResNet,
    PortableSparse,
)
from sparring.networks.resnet.forward import ResNetForward
from sparring.networks.resnet.module import ResNet
from sparring.networks.sparse.module import SparseNet
from sparring.networks.transfers import moved
from sparring.networks.weights import load_weights
from sparring.runtime.throughput import keep_freed_activations


def prepare_to_train(settings: AlphaZeroSettings, device: str, threads: int) -> None:
    """The compiled learner has threads of its own. With one, OMP_NUM_THREADS still decides."""
    if not settings.is_compiled(device):
        keep_freed_activations()
        if threads > 1:
            torch.set_num_threads(threads)


def build_network(
    settings: AlphaZeroSettings, encoding: Encoding, weights: Arrays | None, device: str
) -> nn.Module:
    """Its first weights are drawn on the CPU, so that a seed gives the same ones anywhere."""
    shape = settings.network
    is_compiled = settings.is_compiled(device)
    network: nn.Module
    if plugin := load_plugin(NETWORK_SLOT, settings):
        network = PluginNet(plugin, encoding)
    elif shape.kind == "sparse":
        network = SparseNet(shape.sparse_inputs(encoding), shape.width, compiled=is_compiled)
    else:
        network = ResNet(
            encoding,
            shape.width,
            shape.blocks,
            mixed=settings.training.mixed_precision,
            convolutional=shape.policy_head == "convolutional",
        )
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if weights is not None:
        load_weights(own_module(network), weights)
    return network if is_compiled else network.to(choose_device(device))


def served_network(
    settings: AlphaZeroSettings, encoding: Encoding, weights: Arrays, device: str
) -> PolicyValueForward:
    """Any but the sparse one, which is served without torch."""
    network, chosen = build_network(settings, encoding, weights, "cpu"), choose_device(device)
    if isinstance(network, ResNet):
        return ResNetForward(network, chosen)
    assert isinstance(network, PluginNet)
    moved(network, chosen)
    return PluginForward(network)


def portable_network(
    settings: AlphaZeroSettings, encoding: Encoding, weights: Arrays, example: Arrays
) -> PortableModule:
    with torch.random.fork_rng(devices=[]):  # its first weights must not use up the caller's seed
        network = build_network(settings, encoding, weights, "cpu")
    kinds = {"sparse": PortableSparse, "resnet": PortableResNet}
    return kinds.get(settings.network.kind, PortablePlugin)(own_module(network), example)
