"""Gradients that are worked out by hand, against autograd."""

import numpy as np
import pytest
import torch

from sparring.algorithms.alphazero.loss import TrainingBatch
from sparring.algorithms.alphazero.network import build_network
from sparring.algorithms.alphazero.samples import checked_samples
from sparring.algorithms.alphazero.sparse_gradient import SparseGradient
from sparring.games.registry import load_game
from sparring.networks.compute import Compute
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.layers import new_layers
from sparring.networks.perceptron.loss import cross_entropy, squared_error
from sparring.networks.perceptron.network import Fitting, Perceptron
from sparring.networks.perceptron.samples import WeightedSamples
from tests.builders import random_experience, tiny_settings

CPU = torch.device("cpu")


@pytest.mark.parametrize(("threads", "smoothing"), [(1, 0), (3, 0.1)])
def test_the_sparse_networks(threads, smoothing):
    settings = tiny_settings(
        "network.width=72", "training.batch_size=400", f"training.label_smoothing={smoothing}"
    )
    game, rng = load_game("xiangqi"), np.random.default_rng(0)
    samples = checked_samples(game, random_experience(400), check_sums=True)
    samples.policy[:] *= rng.uniform(0, 2, len(samples.policy))
    torch.manual_seed(0)
    network = build_network(settings, game.encoding, None, "cpu")
    batch = TrainingBatch(samples, smoothing, CPU)
    policy, value = batch.losses(batch.evaluate(network))
    total = policy + settings.training.value_weight * value
    expected = torch.autograd.grad(total, list(network.parameters()))
    by_hand = SparseGradient(network, settings.training, threads)
    for _ in range(2):  # nothing is left over from the last batch
        losses = by_hand(samples)
    assert list(losses.values()) == pytest.approx([policy.item(), value.item()], rel=1e-5)
    for weight, gradient in zip(network.parameters(), expected, strict=True):
        assert gradient.any()
        assert torch.allclose(weight.grad, gradient, atol=1e-6, rtol=1e-4)


def perceptron_and_samples(loss, count, threads=1, extra_loss=None):
    rng = np.random.default_rng(0)
    targets = rng.dirichlet(np.ones(4), count).astype(np.float16)
    targets[::2, 0] = np.nan
    inputs, weights = rng.normal(size=(count, 7)), rng.uniform(1, 3, count)
    fitting = Fitting(torch.Tensor.float, loss, 50, gradient_clip=0.1, extra_loss=extra_loss)
    network = Perceptron("net", new_layers(7, 4, 9, 2), fitting, CPU, Compute(threads))
    network.load({k: rng.normal(size=w.shape) for k, w in network.weights().items()})
    samples = WeightedSamples(inputs.astype(np.float32), targets, weights.astype(np.float32))
    return network, DeviceSamples.of(samples, CPU)


@pytest.mark.parametrize("loss", [squared_error, cross_entropy])
@pytest.mark.parametrize("extra_loss", [None, lambda module, batch, outputs: outputs.sin().mean()])
def test_the_perceptrons(loss, extra_loss):
    network, samples = perceptron_and_samples(loss, 50, extra_loss=extra_loss)
    layers = [torch.tensor(w, requires_grad=True) for w in network.weights().values()]
    outputs, targets = samples.observations, samples.targets.float()
    for depth in range(3):
        outputs = (outputs.relu() if depth else outputs) @ layers[2 * depth].T + layers[
            2 * depth + 1
        ]
    legal, targets = ~targets.isnan(), targets.nan_to_num()
    if loss is squared_error:
        rows = ((outputs - targets) * legal).square().sum(dim=1)
    else:
        rows = torch.nn.functional.cross_entropy(
            outputs.where(legal, -1e9), targets, reduction="none"
        )
    mean = rows @ (samples.weights / samples.weights.sum())
    extra = outputs.sin().mean() * bool(extra_loss)
    (mean + extra).backward()
    assert torch.nn.utils.clip_grad_norm_(layers, 0.1) > 0.1
    losses = network.fit(samples, np.zeros(1), np.random.default_rng(0))
    assert losses == pytest.approx((mean.item(), extra.item()), rel=1e-5)
    for ours, theirs in zip(network._gradients, layers, strict=True):
        assert torch.allclose(ours, theirs.grad, atol=1e-6)


def test_batches_that_are_prepared_ahead_are_the_same_batches():
    results = []
    for threads in (1, 3):
        network, samples = perceptron_and_samples(squared_error, 999, threads)
        network.fit(samples, np.full(95, 1e-2), np.random.default_rng(0))
        results.append(network.weights())
    assert all(np.array_equal(results[0][name], weight) for name, weight in results[1].items())
