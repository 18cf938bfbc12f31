"""A loss plug-in's terms, for the average policy and for the advantage networks."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sparring.algorithms.plugins.checks import checked_term
from sparring.networks.perceptron.batches import Batch
from sparring.networks.perceptron.layers import as_planes
from sparring.networks.perceptron.network import ExtraLoss
from sparring.networks.policies import ILLEGAL_LOGIT
from sparring.plugins import AdvantageBatch, LossBatch, LossPlugin


class PluginTerms(NamedTuple):
    policy: ExtraLoss | None = None
    advantages: ExtraLoss | None = None


def plugin_terms(plugin: LossPlugin | None) -> PluginTerms:
    """Only those that it defines, so that the other networks keep their faster steps."""
    terms = PluginTerms()
    if plugin and plugin.defines("loss"):
        terms = terms._replace(policy=functools.partial(_policy_term, plugin))
    if plugin and plugin.defines("advantage_loss"):
        terms = terms._replace(advantages=functools.partial(_advantage_term, plugin))
    return terms


def _policy_term(plugin: LossPlugin, network: nn.Module, batch: Batch, logits: Tensor) -> Tensor:
    weights = batch.shares.squeeze(1)
    nothing = torch.zeros_like(weights)  # a traversal is no one game, and has no values
    seen = LossBatch(
        network=network,
        planes=as_planes(batch.inputs),
        legal=batch.legal,
        log_policy=logits.where(batch.legal, ILLEGAL_LOGIT).log_softmax(dim=1),
        values=nothing,
        target_policy=batch.targets,
        target_values=nothing,
        finished=nothing.bool(),
        outcomes=nothing,
        plies_left=nothing.long(),
        weights=weights,
    )
    return checked_term(plugin.loss(seen))


def _advantage_term(
    plugin: LossPlugin, network: nn.Module, batch: Batch, advantages: Tensor
) -> Tensor:
    seen = AdvantageBatch(
        network=network,
        planes=as_planes(batch.inputs),
        legal=batch.legal,
        advantages=advantages * batch.legal,
        target_advantages=batch.targets,
        weights=batch.shares.squeeze(1),
    )
    return checked_term(plugin.advantage_loss(seen), "advantage_loss")
