import numpy as np
import pytest
import torch

from sparring.algorithms.alphazero.network import build_network
from sparring.errors import InputError
from sparring.games.registry import load_game
from tests.builders import RESNET, random_inputs, tiny_model, tiny_settings

ENCODING = load_game("xiangqi").encoding.with_extra_features(endings=True)


def disturbed(*changes, preset="xiangqi"):
    """A model in which no bias or scale is still the 0 or 1 that would hide a mistake."""
    model, rng = tiny_model(*changes, preset=preset), np.random.default_rng(0)
    for array in model.weights.values():
        if array.ndim == 1:
            array += rng.uniform(-0.3, 0.3, array.shape).astype(array.dtype)
    return model


def plain_torch(net, inputs):
    """The sparse network with no kernel of ours."""
    features = ENCODING.features(*inputs.values())
    table = net.features + net.groups[torch.tensor(ENCODING.feature_groups).long()]
    active, bounds = torch.tensor(features.active.astype(int)), torch.tensor(features.bounds[:-1])
    summed = torch.nn.functional.embedding_bag(active, table, bounds, mode="sum")
    hidden = net.hidden(torch.relu(summed + net.bias))
    queries = hidden[:, 32:].repeat_interleave(torch.tensor(inputs["counts"]), dim=0)
    logits = (net.moves[torch.tensor(features.moves.astype(int))].sum(1) * queries).sum(1)
    return logits, torch.tanh(net.value(torch.nn.functional.leaky_relu(hidden[:, :32])))[:, 0]


def test_the_sparse_kernels_give_torchs_own_outputs_and_gradients():
    net, inputs = build_network(tiny_settings(), ENCODING, None, "cpu"), random_inputs(40, plies=30)
    mix, results = torch.randn(len(inputs["moves"])), []
    for logits, values in (net(*inputs.values()), plain_torch(net, inputs)):
        loss = logits.dot(mix) + values.square().sum()
        results.append([logits, values, *torch.autograd.grad(loss, list(net.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("changes", [[], RESNET], ids=["sparse", "resnet"])
@pytest.mark.parametrize("game", ["xiangqi", "connect_four"])
def test_inference_gives_what_training_computes_however_batches_are_merged(changes, game):
    stored = disturbed(*changes, preset=game)
    settings, weights = stored.settings, stored.weights
    net = build_network(settings, load_game(game).encoding, weights, "cpu").eval()
    model = settings.build_algorithm().models(weights, "cpu")["policy_value"]
    batches = [random_inputs(count, count, game) for count in (7, 1, 20)]
    for inputs, outputs in zip(batches, model.evaluate(batches), strict=True):
        logits, values = net(*inputs.values())
        assert np.allclose(outputs["logits"], logits.detach(), atol=1e-4)
        assert np.allclose(outputs["values"], values.detach(), atol=1e-4)


@pytest.mark.parametrize("changes", [[], RESNET], ids=["sparse", "resnet"])
def test_weights_of_another_shape_are_refused(changes):
    weights = tiny_model(*changes, "network.width=24").weights
    with pytest.raises(InputError, match=r"wrong type or shape|do not fit"):
        tiny_settings(*changes).build_algorithm().models(weights, "cpu")


def test_a_gpu_that_is_not_there_is_named():
    with pytest.raises(InputError, match="device cuda:63 was asked for"):
        build_network(tiny_settings(*RESNET), ENCODING, None, "cuda:63")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize(("mixed", "tolerance"), [("false", 2e-3), ("true", 2e-2)])
def test_cuda_is_chosen_and_agrees_with_the_cpu(mixed, tolerance):
    stored, inputs = disturbed(*RESNET, f"training.mixed_precision={mixed}"), random_inputs(61)
    on_gpu, on_cpu = stored.predictor("auto"), stored.predictor("cpu")
    assert on_gpu.models["policy_value"].device == "cuda:0"
    for name, array in on_gpu.predict("policy_value", inputs).outputs.items():
        assert np.allclose(
            array, on_cpu.predict("policy_value", inputs).outputs[name], atol=tolerance
        )
