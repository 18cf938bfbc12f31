"""Tries each plug-in on a few positions, so that a mistake is named before a run begins."""

import contextlib
import traceback
from collections.abc import Iterator

import numpy as np

from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.plugins.loading import LOSS, NETWORK, SEARCH
from sparring.algorithms.alphazero.plugins.search import PluginSearch
from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.errors import InputError
from sparring.games.game import ROW, Game, Positions
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Prediction

TRIAL_GAMES = 3


def try_plugins(settings: AlphaZeroSettings, game: Game) -> None:
    if not any(kind.slot.chosen(settings) for kind in (NETWORK, LOSS, SEARCH)):
        return
    env, rows = game.env(TRIAL_GAMES), np.arange(TRIAL_GAMES, dtype=np.int32)
    roots = env.observe(rows)
    if search := SEARCH.load(settings):
        rng = np.random.default_rng(0)
        with blamed(SEARCH.label(settings), search):
            PluginSearch(search, game.encoding, _UniformPredictor(), rng).choose(env, rows, roots)
    if NETWORK.slot.chosen(settings) or LOSS.slot.chosen(settings):
        _try_training(settings, game, roots)


@contextlib.contextmanager
def blamed(label: str, plugin: object) -> Iterator[None]:
    """Turns any exception into an `InputError` with the plug-in's name and its own last line."""
    try:
        yield
    except Exception as error:
        package = type(plugin).__module__.partition(".")[0]
        places = [
            f" (at {frame.f_code.co_filename}:{line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] == package
        ]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        cause = " ".join(cause.split())[:300]
        raise InputError(f"{label} fails: {cause}{''.join(places[-1:])}") from error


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
    if plugin := NETWORK.load(settings):
        with blamed(NETWORK.label(settings), plugin):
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
    if loss := LOSS.load(settings):
        with blamed(LOSS.label(settings), loss):
            output = batch.evaluate(network)
            term = PluginLoss(loss, game.encoding, network)(batch, output)
            if not term.isfinite():
                raise InputError(f"its value is {term.item()}")
            (term + torch.add(*batch.losses(output))).backward()  # type: ignore[no-untyped-call]


class _UniformPredictor:
    def predict(self, model: str, inputs: Arrays) -> Prediction:
        logits, values = (np.zeros(len(inputs[name]), np.float32) for name in ("moves", "counts"))
        return Prediction({"logits": logits, "values": values}, version=0)
