"""A perceptron with its optimiser. Its steps are so short that autograd would add a third to them,
so it works its gradients out by hand."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sparring.errors import SparringError
from sparring.kernels.arrays import Array, Arrays, Floats
from sparring.networks.adam import FlatAdam, to_arrays
from sparring.networks.compute import ALONE, Compute
from sparring.networks.perceptron.loss import Loss
from sparring.networks.perceptron.samples import WeightedSamples, samples_in
from sparring.networks.ranks import shaped_like

ROWS_AT_ONCE = 1024  # small batches are prepared several at a time

Batch = tuple[Tensor, ...]
"""Inputs [B, F], targets [B, A], which actions are legal [B, A], and weights [B, 1]."""


class PerceptronConfig(NamedTuple):
    inputs: int
    outputs: int
    features: Callable[[Array], Floats]  # the inputs, from observations
    width: int
    depth: int  # hidden layers
    batch_size: int
    weight_decay: float = 0.0
    gradient_clip: float = 1.0


def new_layers(inputs: int, outputs: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for size in [inputs, *[width] * (depth - 1)]:
        layers += [nn.Linear(size, width), nn.ReLU()]
    last = nn.Linear(width, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)  # so that play begins uniform
    return nn.Sequential(*layers, last)


class Perceptron:
    def __init__(
        self,
        name: str,
        config: PerceptronConfig,
        loss: Loss,
        device: torch.device,
        compute: Compute = ALONE,
    ) -> None:
        layers = new_layers(config.inputs, config.outputs, config.width, config.depth)
        self._named = nn.ModuleDict({name: layers}).to(device)
        self._name, self._config, self._loss, self._device = name, config, loss, device
        self._ranks, self._threads = compute.ranks, compute.threads
        self._weights: list[Tensor] = list(self._named.requires_grad_(False).parameters())
        # Every gradient and then the loss, so that one call can clip them or sum them over ranks.
        self._found = torch.zeros(sum(w.numel() for w in self._weights) + 1, device=device)
        self._gradients = shaped_like(self._found[:-1], self._weights)
        self.adam = FlatAdam(self._named, config.weight_decay, self._found[:-1])

    def weights(self) -> Arrays:
        return to_arrays(self._named.state_dict())

    def load(self, weights: Arrays) -> None:
        self._named.load_state_dict({k: torch.tensor(weights[k]) for k in self._named.state_dict()})

    @torch.inference_mode()
    def fit(self, samples: WeightedSamples, rates: Array, rng: np.random.Generator) -> float:
        """Carries on from the present weights, a step at each rate. Returns the mean loss."""
        total, gradients = torch.zeros((), device=self._device), self._found[:-1]
        batches = self._batches(samples, len(rates), rng)
        for rate, batch in zip(rates.tolist(), batches, strict=True):
            self._find_gradients(batch)
            if clip := self._config.gradient_clip:  # with no wait for the device
                gradients *= gradients.dot(gradients).rsqrt_().mul_(clip).clamp_(max=1)
            self.adam.step(rate)
            total += self._found[-1]
        if not math.isfinite(float(total + sum(weight.sum() for weight in self._weights))):
            raise SparringError(
                f"the fit of {self._name} is not finite; lower training.learning_rate"
            )
        return float(total) / len(rates)

    @torch.no_grad()
    def follow(self, batch: Arrays) -> None:
        """Another rank's part in one step of rank 0's fit."""
        self._find_gradients(self._own_rows(samples_in(batch, self._name)))

    def _batches(
        self, samples: WeightedSamples, steps: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        count, size = len(samples.weights), self._config.batch_size
        rows = rng.integers(count, size=(steps, size)) if count > size else np.arange(count)[None]
        if self._ranks:
            for step in range(steps):
                drawn = _drawn(samples, rows[[step % len(rows)]])
                self._ranks.announce(self._name, drawn.named(self._name))
                yield self._own_rows(drawn)
        elif count <= size:
            yield from [self._prepared(_drawn(samples, rows))] * steps
        else:
            blocks = np.split(rows, range(0, steps, max(ROWS_AT_ONCE // size, 1))[1:])
            for block in _ahead(
                lambda r: self._prepared(_drawn(samples, r)), blocks, self._threads
            ):
                yield from zip(*(tensor.split(size) for tensor in block), strict=True)  # type: ignore[no-untyped-call]

    def _own_rows(self, samples: WeightedSamples) -> Batch:
        assert self._ranks
        rows = self._ranks.rows(len(samples.weights))
        return self._prepared(WeightedSamples(*(array[rows] for array in samples)))

    def _prepared(self, samples: WeightedSamples) -> Batch:
        arrays = self._config.features(samples.observations), samples.targets, samples.weights
        inputs, targets, weights = (torch.from_numpy(array).to(self._device) for array in arrays)
        targets = targets.float()
        return inputs, targets.nan_to_num(), ~targets.isnan(), weights[:, None]

    def _find_gradients(self, batch: Batch) -> None:
        if self._ranks:
            self._ranks.share_weights(self._weights)
        inputs, targets, legal, shares = batch
        weights, biases, levels = self._weights[::2], self._weights[1::2], [inputs]
        for weight, bias in zip(weights[:-1], biases, strict=False):
            levels.append(nn.functional.linear(levels[-1], weight, bias).relu_())
        outputs = nn.functional.linear(levels[-1], weights[-1], biases[-1])
        terms, slopes = self._loss(outputs, targets, legal)
        self._found[-1], slopes = (terms * shares).sum(), slopes * shares
        for layer in reversed(range(len(levels))):
            torch.mm(slopes.T, levels[layer], out=self._gradients[2 * layer])
            torch.sum(slopes, 0, out=self._gradients[2 * layer + 1])
            if layer:
                slopes = torch.ops.aten.threshold_backward(
                    slopes @ weights[layer], levels[layer], 0
                )
        if self._ranks:
            self._ranks.collect(self._found)


def _drawn(samples: WeightedSamples, rows: Array) -> WeightedSamples:
    """The batches of rows [N, B], end to end. The weights of each sum to 1."""
    weights = samples.weights[rows]
    shares = weights / weights.sum(axis=1, keepdims=True)
    return samples.take(rows.ravel())._replace(weights=shares.ravel())


def _ahead(prepare: Callable[[Array], Batch], blocks: list[Array], threads: int) -> Iterator[Batch]:
    """Spare threads each prepare a block while an earlier one is trained on."""
    if threads == 1:
        yield from map(prepare, blocks)
        return
    with ThreadPoolExecutor(threads - 1, "batches") as pool:
        jobs = [pool.submit(prepare, block) for block in blocks[: threads - 1]]
        for block in blocks[threads - 1 :]:
            jobs.append(pool.submit(prepare, block))
            yield jobs.pop(0).result()
        yield from (job.result() for job in jobs)
