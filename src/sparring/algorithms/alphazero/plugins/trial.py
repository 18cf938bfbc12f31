"""Tries each plug-in on a few positions, so that a mistake is named before a run begins."""

import numpy as np

from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.plugins.search import PluginSearch
from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import (
    NETWORK_SLOT,
    PLUGIN_SLOTS,
    SEARCH_SLOT,
    AlphaZeroSettings,
)
from sparring.algorithms.plugins.blame import blamed
from sparring.algorithms.plugins.loading import load_plugin
from sparring.config.plugin_slot import LOSS_SLOT
from sparring.errors import InputError
from sparring.games.game import ROW, Game, Positions
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Prediction

TRIAL_GAMES = 3


def try_plugins(settings: AlphaZeroSettings, game: Game) -> None:
    if not any(slot.chosen(settings) for slot in PLUGIN_SLOTS):
        return
    env, rows = game.env(TRIAL_GAMES), np.arange(TRIAL_GAMES, dtype=np.int32)
    roots = env.observe(rows)
    if search := load_plugin(SEARCH_SLOT, settings):
        rng = np.random.default_rng(0)
        with blamed(SEARCH_SLOT.label(settings), search):
            PluginSearch(search, game.encoding, _UniformPredictor(), rng).choose(env, rows, roots)
    if NETWORK_SLOT.chosen(settings) or LOSS_SLOT.chosen(settings):
        _try_training(settings, game, roots)


def _try_training(settings: AlphaZeroSettings, game: Game, roots: Positions) -> None:
    import torch

    from sparring.algorithms.alphazero.loss import TrainingBatch
    from sparring.algorithms.alphazero.network import build_network
    from sparring.algorithms.alphazero.plugins.loss import PluginLoss
    from sparring.algorithms.alphazero.plugins.network import own_module
    from sparring.networks.adam import to_arrays

    uniform = np.repeat(1 / roots.counts, roots.counts).astype(np.float16)
    targets = np.linspace(-1, 1, TRIAL_GAMES, dtype=np.float32)
    samples = Samples(roots.observations, roots.counts, targets, roots.moves, uniform)
    ones = np.ones(TRIAL_GAMES, np.intp)
    batch = TrainingBatch(samples, 0, torch.device("cpu"), Origins.of_games(ones, ones, targets))
    if plugin := load_plugin(NETWORK_SLOT, settings):
        with blamed(NETWORK_SLOT.label(settings), plugin):
            network = build_network(settings, game.encoding, None, "cpu")
            total = torch.add(*batch.losses(batch.evaluate(network)))
            if not total.isfinite():
                raise InputError("its outputs are not finite")
            total.backward()  # type: ignore[no-untyped-call]
            # As inference will: a new module, the saved weights, and a batch that may be of one.
            weights = to_arrays(own_module(network).state_dict())
            served = build_network(settings, game.encoding, weights, "cpu")
            one = roots.select(ROW)
            served.eval()(one.observations, one.counts, one.moves)
    else:
        network = build_network(settings, game.encoding, None, "cpu")
    if loss := load_plugin(LOSS_SLOT, settings):
        with blamed(LOSS_SLOT.label(settings), loss):
            if not loss.defines("loss"):
                raise InputError(
                    "it does not define loss, which is the only term that AlphaZero takes"
                )
            output = batch.evaluate(network)
            term = PluginLoss(loss, game.encoding, network)(batch, output)
            if not term.isfinite():
                raise InputError(f"its value is {term.item()}")
            (term + torch.add(*batch.losses(output))).backward()  # type: ignore[no-untyped-call]


class _UniformPredictor:
    def predict(self, model: str, inputs: Arrays) -> Prediction:
        logits, values = (np.zeros(len(inputs[name]), np.float32) for name in ("moves", "counts"))
        return Prediction({"logits": logits, "values": values}, version=0)
