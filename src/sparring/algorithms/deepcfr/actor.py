"""Self-play: one work unit of traversals at a time."""

from collections.abc import Callable

import numpy as np

from sparring.algorithms.algorithm import Experience
from sparring.algorithms.deepcfr.model import ADVANTAGES
from sparring.algorithms.deepcfr.samples import FEW_SAMPLES, no_samples
from sparring.algorithms.deepcfr.settings import Traversal
from sparring.algorithms.deepcfr.strategy import match_regrets
from sparring.algorithms.deepcfr.traversal import traverse
from sparring.algorithms.deepcfr.units import read_unit
from sparring.algorithms.trainer import Unit
from sparring.errors import UnitError
from sparring.games.hidden import Decisions, HiddenGame
from sparring.kernels.arrays import Arrays, Floats, column, concatenate
from sparring.networks.perceptron.samples import Samples
from sparring.runtime.predictor import Predictor, predict_rows


class TraversalActor:
    """A unit is (iteration, player, chunk), and all its chance comes from that and the seed."""

    def __init__(
        self,
        settings: Traversal,
        game: HiddenGame,
        predictor: Predictor,
        seed: int,
        take_unit: Callable[[], Unit | None],
    ) -> None:
        self._settings = settings
        self._game = game
        self._predictor = predictor
        self._seed = seed
        self._take_unit = take_unit

    def step(self) -> Experience | None:
        if (unit := self._take_unit()) is None:
            return None
        if not (name := read_unit(unit, self._settings)):
            raise UnitError(f"{unit!s:.60} is not an iteration, a player and a chunk")
        (_, player, chunk, units), rng = name, np.random.default_rng([self._seed, *name[:3]])
        deals = self._game.deals(self._settings.unit_size(chunk), rng, self._predictor)
        collected = traverse(deals, player, self._strategy, self._settings.thinning, rng)
        none, effort = no_samples(self._game.encoding), units / self._settings.units()
        advantages, strategies = (
            _thinned(concatenate([none, *parts]), effort, rng) for parts in collected[:2]
        )
        arrays: Arrays = {
            "unit": np.array(unit, np.int32),
            "deals": deals.cards.reshape(len(deals.cards), -1).view(np.uint8),
            "nodes": np.array([collected.nodes], np.int32),
            **advantages.named("advantages"),
            **strategies.named("strategies"),
        }
        samples = len(advantages.weights) + len(strategies.weights)
        return Experience(arrays, samples, len(deals.cards))

    def _strategy(self, decisions: Decisions) -> Floats:
        outputs = predict_rows(self._predictor, ADVANTAGES, decisions.observations)
        advantages = column(outputs, "advantages", np.float32, *decisions.legal.shape)
        return match_regrets(advantages, decisions.legal, decisions.scales)


def _thinned(samples: Samples, effort: float, rng: np.random.Generator) -> Samples:
    """So that `effort` times the units give the learner no more to read. A sample of fewer visits
    than that is kept by chance, and then stands for those that were not."""
    if effort == 1 or len(samples.weights) <= FEW_SAMPLES:
        return samples
    kept = samples.take(np.flatnonzero(rng.random(len(samples.weights)) * effort < samples.weights))
    return kept._replace(weights=np.maximum(kept.weights, np.float32(effort)))
