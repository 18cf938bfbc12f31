"""Tries each plug-in on a few made-up samples, so that a mistake is named before a run begins."""

import numpy as np
import torch
from torch import nn

from sparring.algorithms.deepcfr.networks import new_module
from sparring.algorithms.deepcfr.plugin_loss import plugin_terms
from sparring.algorithms.deepcfr.settings import NETWORK_SLOT, DeepCfrSettings
from sparring.algorithms.plugins.blame import blamed
from sparring.algorithms.plugins.loading import load_plugin
from sparring.config.plugin_slot import LOSS_SLOT
from sparring.errors import InputError
from sparring.games.hidden import HiddenEncoding
from sparring.networks.adam import to_arrays
from sparring.networks.perceptron.batches import Batch
from sparring.networks.perceptron.layers import outputs_of
from sparring.networks.weights import load_weights

TRIAL_ROWS = 3


def try_plugins(settings: DeepCfrSettings, encoding: HiddenEncoding) -> None:
    batch = _made_up_batch(encoding)
    if plugin := load_plugin(NETWORK_SLOT, settings):
        with blamed(NETWORK_SLOT.label(settings), plugin):
            _try_network(new_module(settings, encoding), new_module(settings, encoding), batch)
    if plugin := load_plugin(LOSS_SLOT, settings):
        with blamed(LOSS_SLOT.label(settings), plugin):
            _try_loss(plugin, new_module(settings, encoding), batch)


def _try_network(module: nn.Module, served: nn.Module, batch: Batch) -> None:
    if any(weight.dtype != torch.float32 for weight in module.parameters()):
        raise InputError("its parameters must be float32")
    outputs, wanted = outputs_of(module, batch.inputs), list(batch.legal.shape)
    if list(outputs.shape) != wanted:
        raise InputError(
            f"the module must return outputs {wanted} for a batch of {TRIAL_ROWS}, "
            f"not {list(outputs.shape)}"
        )
    if not outputs.isfinite().all():
        raise InputError("its outputs are not finite")
    outputs.sum().backward()  # type: ignore[no-untyped-call]
    # As inference will: a new module, the saved weights, and a batch that may be of one.
    load_weights(served, to_arrays(module.state_dict()))
    if (shape := list(outputs_of(served.eval(), batch.inputs[:1]).shape)) != [1, wanted[1]]:
        raise InputError(f"the module must return outputs {[1, wanted[1]]} for one, not {shape}")


def _try_loss(plugin: object, module: nn.Module, batch: Batch) -> None:
    terms = [term for term in plugin_terms(plugin) if term]  # type: ignore[arg-type]
    if not terms:
        raise InputError("it defines neither loss nor advantage_loss")
    for term in terms:
        outputs = outputs_of(module, batch.inputs)
        value = term(module, batch, outputs)
        if not value.isfinite():
            raise InputError(f"its value is {value.item()}")
        (value + outputs.sum()).backward()  # type: ignore[no-untyped-call]


def _made_up_batch(encoding: HiddenEncoding) -> Batch:
    rng = np.random.default_rng(0)
    inputs = torch.tensor(rng.random((TRIAL_ROWS, encoding.num_features), np.float32)).round()
    legal = torch.ones(TRIAL_ROWS, encoding.num_actions, dtype=torch.bool)
    legal[0, 1:] = False
    shares = torch.full((TRIAL_ROWS, 1), 1 / TRIAL_ROWS)
    return Batch(inputs, legal / legal.sum(dim=1, keepdim=True), legal, shares)
