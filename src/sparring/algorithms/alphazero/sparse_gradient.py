"""The sparse network's losses and gradients, worked out by hand, which is faster than autograd."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import Training
from sparring.games.game import Features
from sparring.kernels.arrays import Array, Arrays, Floats, aligned_zeros, offsets
from sparring.kernels.compiled import kernel, vector_kernel
from sparring.kernels.lanes import lane_sum, loader, spreader, store
from sparring.networks.sparse import embeddings
from sparring.networks.sparse.embeddings import LEAK, POLICY_WIDTH, VALUE_WIDTH
from sparring.networks.sparse.module import SparseNet

LEAST_ROWS = 128  # for a thread
load_hidden, spread_hidden = (
    loader(VALUE_WIDTH + POLICY_WIDTH),
    spreader(VALUE_WIDTH + POLICY_WIDTH),
)

_Layers = tuple[Floats, Floats, Floats]  # the table, its bias, and each unit's outgoing weights


class _Firing(NamedTuple):
    """The first layer's units that are above zero, in B positions. Once it is trained, about one
    in six is, so the others are skipped."""

    units: Array  # [B, width]
    levels: Floats  # [B, width]
    counts: Array  # [B]


class SparseGradient:
    """Each thread takes some of a batch's rows, and has its own gradients."""

    def __init__(self, network: SparseNet, settings: Training, threads: int) -> None:
        self._network, self._settings = network, settings
        self._weights = {name: w.detach().numpy() for name, w in network.named_parameters()}
        self._table = aligned_zeros(self._weights["features"].shape, np.float32)
        self._gradients = [
            {name: aligned_zeros(w.shape, np.float32) for name, w in self._weights.items()}
            for _ in range(max(min(threads, settings.batch_size // LEAST_ROWS), 1))
        ]
        total = self._gradients[0]
        self._found = [(w, torch.from_numpy(total[name])) for name, w in network.named_parameters()]
        self._threads = ThreadPoolExecutor(len(self._gradients), "gradient")

    def __call__(self, samples: Samples) -> dict[str, float]:
        """Sets each weight's `grad`, and returns the losses."""
        weights, groups = self._weights, self._network.encoding.feature_groups
        _add_groups(weights["features"], weights["groups"], groups, self._table)
        (total, *others), count = self._gradients, len(samples.counts)
        first, *rest = _shards(samples, len(self._gradients))
        jobs = [
            self._threads.submit(self._find, *job, count) for job in zip(rest, others, strict=True)
        ]
        losses = self._find(first, total, count)
        for job, gradients in zip(jobs, others, strict=True):
            losses += job.result()
            for name in total.keys() - {"groups"}:
                total[name] += gradients[name]
        total["groups"].fill(0)
        _sum_by_group(total["features"], groups, total["groups"])
        for weight, gradient in self._found:
            weight.grad = gradient
        return {"policy_loss": float(losses[0]), "value_loss": float(losses[1])}

    @np.errstate(all="ignore")  # the optimiser's guard deals with what is not finite
    def _find(self, samples: Samples, out: dict[str, Array], batch_size: int) -> Array:
        weights, counts = self._weights, samples.counts
        features = self._network.encoding.features(samples.observations, counts, samples.moves)
        shape, outgoing = (len(counts), self._table.shape[1]), weights["hidden.weight"].T.copy()
        firing = _Firing(np.empty(shape, np.uint16), np.empty(shape, np.float32), counts.copy())
        hidden = np.empty((len(counts), outgoing.shape[1]), np.float32)
        inputs, scratch = (features.bounds, features.active), np.empty((1, shape[1]), np.float32)
        _forward(inputs, (self._table, weights["bias"], outgoing), scratch, firing, hidden)
        hidden += weights["hidden.bias"]
        for_value, queries = hidden[:, :VALUE_WIDTH].copy(), hidden[:, VALUE_WIDTH:].copy()
        value_loss, for_value = self._value_head(for_value, samples, out, batch_size)
        policy_loss, for_queries = self._policy_head(queries, samples, features, out, batch_size)

        for_hidden, for_outgoing = np.hstack([for_value, for_queries]), np.zeros_like(outgoing)
        out["bias"][:] = out["features"][:] = 0
        gradients = out["features"], out["bias"], for_outgoing
        _backward(inputs, outgoing, scratch, firing, for_hidden, gradients)
        out["hidden.weight"][:] = for_outgoing.T
        np.matmul(np.ones(len(counts), np.float32), for_hidden, out=out["hidden.bias"])
        return np.array([policy_loss, value_loss])

    def _policy_head(
        self, queries: Floats, samples: Samples, features: Features, out: Arrays, batch_size: int
    ) -> tuple[float, Floats]:
        """Its loss, and the gradient for the queries."""
        inputs = self._weights["moves"], queries, samples.counts, features.moves
        embeddings.score_moves(*inputs, logits := np.empty(len(samples.moves), np.float32))
        targets = torch.from_numpy(samples.policy).float().numpy()  # NumPy's own is slow
        if smoothing := self._settings.label_smoothing:
            targets += smoothing * ((1 / samples.counts).repeat(samples.counts) - targets)
        _less_the_best(logits, samples.counts)
        slopes = np.exp(logits)
        loss = _cross_entropy(slopes, targets, samples.counts, 1 / batch_size) - logits @ targets
        out["moves"].fill(0)
        embeddings.score_moves_gradient(
            inputs, slopes, out["moves"], back := np.empty_like(queries)
        )
        return float(loss) / batch_size, back

    def _value_head(
        self, units: Floats, samples: Samples, out: Arrays, batch_size: int
    ) -> tuple[float, Floats]:
        """Its loss, and the gradient for its units."""
        weight, bias = self._weights["value.weight"][0], self._weights["value.bias"]
        gains = np.float32(LEAK) + np.float32(1 - LEAK) * (units > 0)
        values = np.tanh((levels := units * gains) @ weight + bias)
        errors = values - samples.values
        slopes = 2 * self._settings.value_weight / batch_size * errors * (1 - values * values)
        out["value.weight"][0], out["value.bias"][0] = slopes @ levels, slopes.sum()
        return float(errors @ errors) / batch_size, slopes[:, None] * weight * gains


def _shards(samples: Samples, count: int) -> list[Samples]:
    if count == 1:
        return [samples]
    rows = len(samples.counts) * np.arange(1, count) // count
    cuts = [rows] * 3 + [offsets(samples.counts)[rows]] * 2
    return [*map(Samples, *map(np.split, samples, cuts))]


@vector_kernel
def _add_groups(features: Floats, groups: Floats, group_of: Array, table: Floats) -> None:
    for feature, group in enumerate(group_of):
        for unit in range(table.shape[1]):
            table[feature, unit] = features[feature, unit] + groups[group, unit]


@vector_kernel
def _sum_by_group(features: Floats, group_of: Array, groups: Floats) -> None:
    for feature, group in enumerate(group_of):
        source, target = features[feature], groups[group]
        for unit in range(len(source)):
            target[unit] += source[unit]


@vector_kernel
def _forward(
    inputs: tuple[Array, Array], layers: _Layers, summed: Floats, firing: _Firing, hidden: Floats
) -> None:
    (bounds, active), (table, bias, outgoing) = inputs, layers
    for row in range(len(hidden)):
        embeddings.sum_rows(table, bounds[row:], active, summed)
        units, levels, count = firing.units[row], firing.levels[row], 0
        for unit in range(len(bias)):
            level = summed[0, unit] + bias[unit]
            units[count], levels[count] = unit, level
            count += not level <= 0  # a NaN must reach the loss
        firing.counts[row], total = count, spread_hidden(0)
        for index in range(count):
            total += spread_hidden(levels[index]) * load_hidden(outgoing, units[index], 0)
        store(hidden, row, 0, total)


@vector_kernel
def _backward(
    inputs: tuple[Array, Array],
    outgoing: Floats,
    back: Floats,
    firing: _Firing,
    for_hidden: Floats,
    gradients: _Layers,
) -> None:
    (bounds, active), (for_table, for_bias, for_outgoing) = inputs, gradients
    for row in range(len(for_hidden)):
        slopes = load_hidden(for_hidden, row, 0)
        for unit in range(len(for_bias)):
            back[0, unit] = 0
        for index in range(firing.counts[row]):
            unit, level = firing.units[row, index], spread_hidden(firing.levels[row, index])
            back[0, unit] = lane_sum(slopes * load_hidden(outgoing, unit, 0))
            for_bias[unit] += back[0, unit]
            store(for_outgoing, unit, 0, load_hidden(for_outgoing, unit, 0) + level * slopes)
        embeddings.sum_rows_gradient(back, bounds[row:], active, for_table)


@kernel
def _less_the_best(logits: Floats, counts: Array) -> None:
    start = 0
    for count in counts:
        row, best = logits[start : start + count], logits[start]
        for logit in row:
            best = max(best, logit)
        for move in range(count):
            row[move] -= best
        start += count


@vector_kernel
def _cross_entropy(odds: Floats, targets: Floats, counts: Array, weight: float) -> float:
    """Replaces each exponent of a logit by the loss's gradient, times the weight. Returns the
    loss's term for the softmax's denominators."""
    start, loss = 0, 0.0
    for count in counts:
        row, wanted = odds[start : start + count], targets[start : start + count]
        total = mass = np.float32(0)
        for move in range(count):
            total, mass = total + row[move], mass + wanted[move]
        loss += float(mass) * math.log(total)
        for move in range(count):
            row[move] = np.float32(weight) * (row[move] * (mass / total) - wanted[move])
        start += count
    return loss
