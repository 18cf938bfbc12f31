"""A perceptron with its optimiser. Its steps are so short that autograd would add a third to them,
so it works its gradients out by hand, unless a plug-in has a part in them."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sparring.errors import SparringError
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.adam import FlatAdam, to_arrays
from sparring.networks.compute import ALONE, Compute
from sparring.networks.perceptron.batches import (
    Batch,
    Features,
    batches,
    drawn,
    drawn_rows,
    prepared,
    rows_at_once,
)
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.layers import Layers, outputs_of
from sparring.networks.perceptron.loss import Loss
from sparring.networks.perceptron.samples import samples_in
from sparring.networks.ranks import shaped_like

ExtraLoss = Callable[[nn.Module, Batch, Tensor], Tensor]
"""A scalar, from the module, a batch and the module's outputs for it."""


class Fitting(NamedTuple):
    features: Features
    loss: Loss
    batch_size: int
    weight_decay: float = 0.0
    gradient_clip: float = 1.0
    extra_loss: ExtraLoss | None = None


class Losses(NamedTuple):
    """Means over a fit."""

    own: float
    extra: float


class Perceptron:
    def __init__(
        self,
        name: str,
        module: nn.Module,
        fitting: Fitting,
        device: torch.device,
        compute: Compute = ALONE,
    ) -> None:
        self._module = module
        self._named = nn.ModuleDict({name: module}).to(device)
        self._name, self._fitting, self._device = name, fitting, device
        self._ranks, self._threads = compute.ranks, compute.threads
        self.has_extra_loss = bool(fitting.extra_loss)
        self._is_by_hand = isinstance(module, Layers) and not self.has_extra_loss
        self._weights: list[Tensor] = [w for w in module.parameters() if w.requires_grad]
        # Every gradient and then the losses, so that one call can clip them or sum them over ranks.
        count = sum(weight.numel() for weight in self._weights)
        self._found = torch.zeros(count + len(Losses._fields), device=device)
        self._flat_gradients, self._losses = self._found[:count], self._found[count:]
        self._gradients = shaped_like(self._flat_gradients, self._weights)
        self.adam = FlatAdam(self._named, fitting.weight_decay, self._flat_gradients)

    def weights(self) -> Arrays:
        return to_arrays(self._named.state_dict())

    def load(self, weights: Arrays) -> None:
        self._named.load_state_dict({k: torch.tensor(weights[k]) for k in self._named.state_dict()})

    @torch.no_grad()
    def outputs(self, observations: Tensor) -> Tensor:
        self._module.eval()
        blocks = torch.split(observations, rows_at_once(self._device))
        found = [outputs_of(self._module, self._fitting.features(block)) for block in blocks]
        self._module.train()
        return torch.cat(found)

    def fit(self, samples: DeviceSamples, rates: Array, rng: np.random.Generator) -> Losses:
        """Carries on from the present weights, a step at each rate. Only its end waits for the
        device."""
        totals = torch.zeros_like(self._losses)
        steps = zip(rates.tolist(), self._batches(samples, len(rates), rng), strict=True)
        with torch.inference_mode(self._is_by_hand), torch.no_grad():
            for rate, batch in steps:
                self._find_gradients(batch)
                self._clip_gradients()
                self.adam.step(rate)
                totals += self._losses
            check = sum((weight.sum() for weight in self._weights), totals.sum())
        if not math.isfinite(float(check)):
            plugin = "check the loss plug-in's term, or " if self.has_extra_loss else ""
            raise SparringError(
                f"the fit of {self._name} is not finite; {plugin}lower training.learning_rate"
            )
        return Losses(*(float(total) / len(rates) for total in totals))

    @torch.no_grad()
    def follow(self, batch: Arrays) -> None:
        """Another rank's part in one step of rank 0's fit."""
        samples = DeviceSamples.of(samples_in(batch, self._name), self._device)
        self._find_gradients(self._own_rows(samples))

    def _batches(
        self, samples: DeviceSamples, steps: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        rows = drawn_rows(samples, steps, self._fitting.batch_size, rng)
        if self._ranks:
            for step in range(steps):
                batch = drawn(samples, rows[step % len(rows)][None])
                self._ranks.announce(self._name, batch.on_host().named(self._name))
                yield self._own_rows(batch)
        elif len(rows) == 1:
            yield from itertools.repeat(
                prepared(drawn(samples, rows), self._fitting.features), steps
            )
        else:
            yield from batches(samples, rows, self._fitting.features, self._threads)

    def _own_rows(self, samples: DeviceSamples) -> Batch:
        assert self._ranks
        rows = self._ranks.rows(len(samples.weights))
        return prepared(samples.part(rows), self._fitting.features)

    def _clip_gradients(self) -> None:
        if clip := self._fitting.gradient_clip:
            gradients = self._flat_gradients
            gradients *= gradients.dot(gradients).rsqrt_().mul_(clip).clamp_(max=1)

    def _find_gradients(self, batch: Batch) -> None:
        if self._ranks:
            self._ranks.share_weights(list(self._module.parameters()))
            self._losses.zero_()  # of the last sum
        if self._is_by_hand:
            self._by_hand(batch)
        else:
            self._by_autograd(batch)
        if self._ranks:
            self._ranks.collect(self._found)

    def _slopes(self, outputs: Tensor, batch: Batch) -> Tensor:
        """The loss's gradient for the outputs. Also notes the loss."""
        terms, slopes = self._fitting.loss(outputs, batch.targets, batch.legal)
        self._losses[0] = (terms * batch.shares).sum()
        return slopes * batch.shares

    def _by_hand(self, batch: Batch) -> None:
        weights, biases, levels = self._weights[::2], self._weights[1::2], [batch.inputs]
        for weight, bias in zip(weights[:-1], biases, strict=False):
            levels.append(nn.functional.linear(levels[-1], weight, bias).relu_())
        slopes = self._slopes(nn.functional.linear(levels[-1], weights[-1], biases[-1]), batch)
        for layer in reversed(range(len(levels))):
            torch.mm(slopes.T, levels[layer], out=self._gradients[2 * layer])
            torch.sum(slopes, 0, out=self._gradients[2 * layer + 1])
            if layer:
                slopes = torch.ops.aten.threshold_backward(
                    slopes @ weights[layer], levels[layer], 0
                )

    @torch.enable_grad()
    def _by_autograd(self, batch: Batch) -> None:
        outputs = outputs_of(self._module, batch.inputs)
        total = (outputs * self._slopes(outputs.detach(), batch)).sum()  # has the loss's gradient
        if extra_loss := self._fitting.extra_loss:
            own_share = batch.shares.sum()  # each rank's term is a mean over its own rows
            whole = batch._replace(shares=batch.shares / own_share)
            extra = own_share * extra_loss(self._module, whole, outputs)
            self._losses[1] = extra.detach()
            total = total + extra
        found = torch.autograd.grad(total, self._weights, materialize_grads=True)
        for gradient, new in zip(self._gradients, found, strict=True):
            gradient.copy_(new)
