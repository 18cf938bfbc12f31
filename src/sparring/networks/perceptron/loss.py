"""Squared error for advantages and cross-entropy for policies, over legal actions only."""

from collections.abc import Callable

from torch import Tensor

from sparring.networks.policies import ILLEGAL_LOGIT

Loss = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""From the outputs, the targets and which actions are legal: each output's term of the loss, and
the loss's gradient."""


def squared_error(outputs: Tensor, targets: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
    errors = (outputs - targets) * legal
    return errors.square(), 2 * errors


def cross_entropy(logits: Tensor, targets: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
    logs = logits.where(legal, ILLEGAL_LOGIT).log_softmax(dim=1)
    return -logs * targets, logs.exp() * targets.sum(dim=1, keepdim=True) - targets
