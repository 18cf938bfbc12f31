import numpy as np
import pytest
import torch

from sparring.algorithms.alphazero.network import build_network
from sparring.errors import InputError
from sparring.games.registry import load_game
from sparring.networks.resnet.policy_head import ConvolutionalPolicy
from tests.builders import RESNET, random_inputs, tiny_model, tiny_settings

ENCODING = load_game("xiangqi").encoding.with_extra_features(endings=True)


def disturbed(*changes, preset="xiangqi"):
    """A model in which no bias or scale is still the 0 or 1 that would hide a mistake."""
    model, rng = tiny_model(*changes, preset=preset), np.random.default_rng(0)
    for array in model.weights.values():
        if array.ndim == 1:
            array += rng.uniform(-0.3, 0.3, array.shape).astype(array.dtype)
    return model


def test_the_sparse_kernels_give_torchs_own_outputs_and_gradients():
    inputs, weights = random_inputs(40, plies=30), disturbed().weights
    mix, results = torch.randn(len(inputs["moves"])), []
    for backend in ("compiled", "torch"):
        net = build_network(tiny_settings(f"training.backend={backend}"), ENCODING, weights, "cpu")
        assert net.is_compiled == (backend == "compiled")
        logits, values = net(*inputs.values())
        loss = logits.dot(mix) + values.square().sum()
        results.append([logits, values, *torch.autograd.grad(loss, list(net.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_convolutional_head_has_a_plane_for_each_displacement_at_both_its_ends():
    head = ConvolutionalPolicy(ENCODING.squares, across=9)
    channels = torch.randn(1, 32, 10, 9)
    planes, logits = head.planes(channels)[0].flatten(1), head(channels)[0]
    assert len(planes) == 2 * (18 + 16 + 8 + 4 + 4)  # files, ranks, horses, advisors, elephants
    inputs, found = random_inputs(30, plies=40), {}
    for move in set(inputs["moves"].tolist()):
        source, target = divmod(move, 90)
        sums = planes[::2, source] + planes[1::2, target]
        (plane,) = (sums == logits[ENCODING.policy_slots[move]]).nonzero()[0].tolist()
        shift = (target // 9 - source // 9, target % 9 - source % 9)
        assert found.setdefault(shift, plane) == plane
    assert len(set(found.values())) == len(found) > 45


def test_only_a_game_of_squares_has_that_head_and_there_it_is_the_default():
    assert tiny_model(*RESNET).weights["policy.planes.weight"].size == 3200
    assert tiny_settings(*RESNET, preset="connect_four").network.policy_head == "dense"
    with pytest.raises(InputError, match="square to square"):
        tiny_settings(*RESNET, "network.policy_head=convolutional", preset="connect_four")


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
