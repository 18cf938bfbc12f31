"""Roughly how much memory AlphaZero's settings take. It errs low."""

import math

import numpy as np

from sparring.algorithms.alphazero.networks.embeddings import POLICY_WIDTH, VALUE_WIDTH
from sparring.algorithms.alphazero.settings import AlphaZeroSettings, Network
from sparring.core.algorithm import Footprint, MemoryNeed
from sparring.core.predictor import MAX_ROWS
from sparring.games.game import Encoding, Game

FLOAT = 4
NODE_BYTES, EDGE_BYTES = 44, 14


def footprint(settings: AlphaZeroSettings, game: Game) -> Footprint:
    network, training, games = settings.network, settings.training, settings.selfplay.games
    encoding, moves = game.encoding, game.max_moves // 4  # legal in an ordinary position
    observation = encoding.observation_size * np.dtype(encoding.observation_dtype).itemsize
    sample = observation + 16 + 4 * moves
    is_resnet = network.kind == "resnet"
    shape = ("network.width", "network.blocks") if is_resnet else ("network.width",)
    layer = FLOAT * network.width * (math.prod(encoding.plane_shape[1:]) if is_resnet else 1)
    # The backward pass keeps each layer's output before and after its activation.
    backward = training.batch_size * layer * 2 * (2 * network.blocks + 1)
    forward = min(games * settings.search.root_moves, MAX_ROWS) * layer * 3 * is_resnet
    trees = games * settings.search.simulations * (NODE_BYTES + EDGE_BYTES * moves)
    return Footprint(
        weights=MemoryNeed(shape, FLOAT * _parameters(network, encoding)),
        training=MemoryNeed(("training.batch_size", *shape), backward),
        inference=MemoryNeed(("selfplay.games", "network.width"), forward),
        replay=MemoryNeed(("training.window",), training.window * sample),
        lane=MemoryNeed(
            ("selfplay.games", "selfplay.max_plies", "search.simulations"),
            trees + games * min(settings.selfplay.max_plies, 200) * sample,
        ),
    )


def _parameters(network: Network, encoding: Encoding) -> int:
    """Those that grow with the width."""
    if network.kind == "resnet":
        return 9 * network.width * (encoding.plane_shape[0] + 2 * network.blocks * network.width)
    return network.width * (len(encoding.feature_groups) + VALUE_WIDTH + POLICY_WIDTH)
