"""Roughly how much memory AlphaZero's settings take. It errs low."""

import math
from typing import NamedTuple

import numpy as np

from sparring.algorithms.algorithm import Footprint, MemoryNeed
from sparring.algorithms.alphazero.settings import (
    NETWORK_SLOT,
    AlphaZeroSettings,
    NetworkShape,
)
from sparring.algorithms.plugins.blame import blamed
from sparring.algorithms.plugins.loading import load_plugin
from sparring.games.game import Encoding, Game
from sparring.networks.sparse.embeddings import POLICY_WIDTH, VALUE_WIDTH
from sparring.plugins import NetworkPlugin
from sparring.runtime.predictor import MAX_ROWS

FLOAT = 4
NODE_BYTES, EDGE_BYTES = 44, 14


class _NetworkBytes(NamedTuple):
    keys: tuple[str, ...]  # the settings that decide them all
    weights: int
    backward: int  # for one position
    forward_keys: tuple[str, ...]
    forward: int  # for one position


def footprint(settings: AlphaZeroSettings, game: Game) -> Footprint:
    training, games = settings.training, settings.selfplay.games
    encoding, moves = game.encoding, game.max_moves // 4  # legal in an ordinary position
    observation = encoding.observation_size * np.dtype(encoding.observation_dtype).itemsize
    sample = observation + 26 + 4 * moves
    plugin = load_plugin(NETWORK_SLOT, settings)
    network = (
        _plugin(plugin, settings, encoding) if plugin else _built_in(settings.network, encoding)
    )
    backward = training.batch_size * network.backward
    forward = min(games * settings.search.root_moves, MAX_ROWS) * network.forward
    trees = games * settings.search.simulations * (NODE_BYTES + EDGE_BYTES * moves)
    return Footprint(
        weights=MemoryNeed(network.keys, network.weights),
        training=MemoryNeed(("training.batch_size", *network.keys), backward),
        inference=MemoryNeed(("selfplay.games", *network.forward_keys), forward),
        replay=MemoryNeed(("training.window",), training.window * sample),
        lane=MemoryNeed(
            ("selfplay.games", "selfplay.max_plies", "search.simulations"),
            trees + games * min(settings.selfplay.max_plies, 200) * sample,
        ),
    )


def _built_in(network: NetworkShape, encoding: Encoding) -> _NetworkBytes:
    is_resnet = network.kind == "resnet"
    layer = FLOAT * network.width * (math.prod(encoding.plane_shape[1:]) if is_resnet else 1)
    return _NetworkBytes(
        keys=("network.width", "network.blocks") if is_resnet else ("network.width",),
        weights=FLOAT * _parameters(network, encoding),
        # The backward pass keeps each layer's output before and after its activation.
        backward=layer * 2 * (2 * network.blocks + 1),
        forward_keys=("network.width",),
        forward=3 * layer if is_resnet else 0,
    )


def _plugin(
    plugin: NetworkPlugin, settings: AlphaZeroSettings, encoding: Encoding
) -> _NetworkBytes:
    from sparring.algorithms.alphazero.plugins.network import measure  # imports torch

    with blamed(NETWORK_SLOT.label(settings), plugin):
        size = measure(plugin, encoding)
    keys = ("network.kind", *(f"network_options.{key}" for key in settings.network_options))
    return _NetworkBytes(keys, size.weights, size.all_layers, keys, size.largest_layer)


def _parameters(network: NetworkShape, encoding: Encoding) -> int:
    """Those that grow with the width."""
    if network.kind == "resnet":
        return 9 * network.width * (encoding.plane_shape[0] + 2 * network.blocks * network.width)
    features = len(network.sparse_inputs(encoding).feature_groups)
    return network.width * (features + VALUE_WIDTH + POLICY_WIDTH)
