import dataclasses

import numpy as np
import pytest
import torch

from sparring.errors import InputError
from sparring.holdem.blueprint.encoding import observations_of
from sparring.holdem.cards.deck import shuffled_deals, visible_cards_of
from tests.builders import holdem_model


@pytest.fixture(scope="module")
def model():
    return holdem_model()


@pytest.fixture(scope="module")
def observations(model):
    """Views and nodes repeat, and views that differ do so in a single byte."""
    game, rng = model.settings.build_algorithm().game, np.random.default_rng(0)
    views = np.tile(rng.integers(52, size=59, dtype=np.uint8), (60, 1))
    views[np.arange(59), np.arange(59)] ^= 1
    nodes = rng.choice(rng.integers(len(game.tree.states), size=3000), 10_000).astype("<u4")
    return np.hstack([nodes[:, None].view(np.uint8), rng.choice(views, len(nodes))])


def test_holdems_parts_are_its_features_with_each_view_and_node_once(model, observations):
    encoding = model.settings.build_algorithm().game.encoding
    views, nodes = parts = encoding.parts(observations)
    joined = np.hstack([part.features[part.rows] for part in parts])
    assert np.array_equal(joined, encoding.features(observations))
    assert len(views.features) == 60
    assert len(nodes.features) == len(np.unique(observations[:, :4], axis=0))


def test_a_device_builds_the_same_features_from_real_deals(model):
    game, rng = model.settings.build_algorithm().game, np.random.default_rng(0)
    deals, count = shuffled_deals(4000, rng), len(game.tree.states)
    visible = visible_cards_of(deals[:, :2], deals[:, 4:], np.arange(4000) % 4)
    views = np.hstack([visible, rng.integers(256, size=(4000, 52), dtype=np.uint8)])
    observations = observations_of(np.append(rng.integers(count, size=3999), count - 1), views)
    build = game.encoding.device_features(torch.device("cpu"))
    for rows in (observations, observations[:1]):
        found = build(torch.from_numpy(rows))
        assert np.allclose(found, game.encoding.features(rows), atol=2e-5)


def test_sharing_the_first_layer_gives_the_plain_perceptrons_outputs(model, observations):
    rng = np.random.default_rng(0)
    weights = {k: rng.normal(0, 0.3, v.shape).astype(v.dtype) for k, v in model.weights.items()}
    values, depth = model.settings.build_algorithm().game.encoding.features(observations), 0
    while f"policy.{depth}.weight" in weights:
        values = (values.clip(0) if depth else values) @ weights[f"policy.{depth}.weight"].T
        values, depth = values + weights[f"policy.{depth}.bias"], depth + 2
    predictor = dataclasses.replace(model, weights=weights).predictor("cpu")
    found = predictor.predict("policy", {"observations": observations}).outputs["logits"]
    assert np.allclose(found, values, atol=1e-4)


def test_a_bias_of_the_wrong_length_never_reaches_compiled_code(model):
    weights = model.weights | {"policy.0.bias": np.zeros(999, np.float32)}
    with pytest.raises(InputError, match="a bias of policy does not fit"):
        dataclasses.replace(model, weights=weights).predictor("cpu")
