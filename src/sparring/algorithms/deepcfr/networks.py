"""Builds the run's three networks in torch: the built-in perceptron, or a plug-in's module."""

import torch
from torch import nn

from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.deepcfr.model import ADVANTAGE_NETWORKS
from sparring.algorithms.deepcfr.plugin_loss import plugin_terms
from sparring.algorithms.deepcfr.settings import NETWORK_SLOT, DeepCfrSettings
from sparring.algorithms.plugins.blame import blamed
from sparring.algorithms.plugins.checks import checked_module
from sparring.algorithms.plugins.loading import load_plugin
from sparring.config.plugin_slot import LOSS_SLOT
from sparring.games.hidden import HiddenEncoding
from sparring.kernels.arrays import Arrays, under
from sparring.networks.compute import Compute
from sparring.networks.perceptron.layers import new_layers
from sparring.networks.perceptron.loss import cross_entropy, squared_error
from sparring.networks.perceptron.network import Fitting, Perceptron
from sparring.networks.weights import load_weights

NETWORKS = (*ADVANTAGE_NETWORKS, POLICY)


def new_module(settings: DeepCfrSettings, encoding: HiddenEncoding) -> nn.Module:
    if plugin := load_plugin(NETWORK_SLOT, settings):
        return checked_module(plugin.build((encoding.num_features, 1, 1), encoding.num_actions))
    shape = settings.network
    return new_layers(encoding.num_features, encoding.num_actions, shape.width, shape.depth)


def trained_module(
    settings: DeepCfrSettings, encoding: HiddenEncoding, weights: Arrays, name: str
) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # its first weights must not use up the caller's seed
        module = new_module(settings, encoding)
    load_weights(module, under(f"{name}.", weights))
    return module


def build_networks(
    settings: DeepCfrSettings, encoding: HiddenEncoding, device: torch.device, compute: Compute
) -> dict[str, Perceptron]:
    training, plugin = settings.training, load_plugin(LOSS_SLOT, settings)
    blame = blamed(LOSS_SLOT.label(settings), plugin)
    policy_term, advantage_term = (blame(term) if term else None for term in plugin_terms(plugin))
    for_advantages = Fitting(
        encoding.device_features(device),
        squared_error,
        training.batch_size,
        training.weight_decay,
        training.gradient_clip,
        advantage_term,
    )
    fittings = dict.fromkeys(ADVANTAGE_NETWORKS, for_advantages)
    fittings[POLICY] = for_advantages._replace(loss=cross_entropy, extra_loss=policy_term)
    return {
        name: Perceptron(name, new_module(settings, encoding), fitting, device, compute)
        for name, fitting in fittings.items()
    }
