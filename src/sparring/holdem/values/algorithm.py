"""A blueprint and the values to search with, behind the `Algorithm` interface."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.algorithms.algorithm import Actor, Footprint, MemoryNeed
from sparring.algorithms.trainer import CheckpointableTrainer, Unit
from sparring.games.player import MatchKind
from sparring.holdem.blueprint.agent import HoldemAgent
from sparring.holdem.blueprint.mccfr.algorithm import Mccfr
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.values.actor import Labeller
from sparring.holdem.values.features import HOLE_FEATURES
from sparring.holdem.values.first_street import FirstStreet
from sparring.holdem.values.labels import HOLES_A_SEAT
from sparring.holdem.values.names import VALUES, is_of_values
from sparring.holdem.values.network import ValueWeights, value_weights
from sparring.holdem.values.preflop import PreflopRounds
from sparring.holdem.values.settings import SearchRun
from sparring.kernels.arrays import Arrays
from sparring.networks.compute import ALONE, Compute
from sparring.runtime.predictor import Model, Predictor

NETWORKS = 2
BYTES_A_SPOT = NETWORKS * 2 * HOLES_A_SEAT * (HOLE_FEATURES + 1) * 2
BYTES_A_LANE = 120 * 2**20  # a turn's tables, and a flop's run-outs


class ValuedAgent(HoldemAgent):
    def value_weights(self) -> Arrays:
        return value_weights(self._predictor)


class LearnedSearch(Mccfr):
    def __init__(self, settings: SearchRun) -> None:
        super().__init__(settings)
        self._run = settings

    def footprint(self) -> Footprint:
        blueprint = super().footprint()
        keys = (*blueprint.replay.settings, "values.window")
        replay = MemoryNeed(keys, blueprint.replay.bytes + BYTES_A_SPOT * self._run.values.window)
        lane = dataclasses.replace(blueprint.lane, bytes=blueprint.lane.bytes + BYTES_A_LANE)
        return dataclasses.replace(blueprint, replay=replay, lane=lane)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        return {**super().models(weights, device), VALUES: ValueWeights(weights)}

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> StrategyPlayer:
        return StrategyPlayer(self.game.betting, ValuedAgent(self.game, predictor))

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        dealer = super().actor(predictor, seed, take_unit)
        rng = np.random.default_rng([*seed, 1])
        return Labeller(self._run.labels, self.game.betting, dealer, predictor, rng)

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        from sparring.holdem.values.trainer import SearchTrainer  # brings in torch

        stored = weights or {}
        others = {key: stored[key] for key in stored if not is_of_values(key)}
        blueprint = self._blueprint_trainer(others, device, seed, compute)
        preflop = PreflopRounds(self._run.preflop, FirstStreet(self.game), seed)
        return SearchTrainer(self._run, blueprint, preflop, stored, seed)
