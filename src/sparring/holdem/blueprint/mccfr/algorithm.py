"""Tabular MCCFR behind the `Algorithm` interface. Only a new run's learner imports torch."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.algorithms.algorithm import Actor, Footprint, MemoryNeed
from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.trainer import CheckpointableTrainer, Unit
from sparring.holdem.blueprint.algorithm import HoldemAlgorithm
from sparring.holdem.blueprint.card_model import CardModel
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.blueprint.mccfr.actor import Dealer
from sparring.holdem.blueprint.mccfr.buckets import Abstraction, fit_centroids
from sparring.holdem.blueprint.mccfr.layout import TableLayout
from sparring.holdem.blueprint.mccfr.model import BUCKETS, BucketModel, TableModel
from sparring.holdem.blueprint.mccfr.settings import TabularRun
from sparring.holdem.blueprint.mccfr.trainer import MccfrTrainer
from sparring.kernels.arrays import Arrays
from sparring.networks.compute import ALONE, Compute
from sparring.runtime.predictor import Model, Predictor

SHAPE = "holdem.bet_sizes", "holdem.raise_choices", "buckets.flop", "buckets.turn", "buckets.river"
BYTES_A_CELL, BYTES_A_DEAL = 12, 100
SAVING_COPIES = 3  # of the tables, while a checkpoint is written


class Mccfr(HoldemAlgorithm):
    def __init__(self, settings: TabularRun) -> None:
        self.game = settings.game_entry().holdem()
        super().__init__(self.game, settings.cards)
        self._settings, self._counts = settings, settings.buckets.by_street()
        self._layout = TableLayout(self.game, self._counts)

    def footprint(self) -> Footprint:
        cells, deals = self._layout.size, self._settings.dealing.deals()
        return Footprint(
            weights=MemoryNeed(SHAPE, cells),
            training=MemoryNeed(SHAPE, 0),
            inference=MemoryNeed(SHAPE, 0),
            replay=MemoryNeed(SHAPE, SAVING_COPIES * BYTES_A_CELL * cells),
            lane=MemoryNeed(("dealing.boards", "dealing.holes"), BYTES_A_DEAL * deals),
        )

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        cards, abstraction = CardModel(weights), Abstraction(weights, self._counts)
        return {
            CARD_MODEL: cards,
            BUCKETS: BucketModel(cards, abstraction),
            POLICY: TableModel(self.game, self._layout, abstraction, weights),
        }

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        return ""

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        return Dealer(self._settings.dealing, predictor, np.random.default_rng(seed))

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        return self._blueprint_trainer(weights, device, seed, compute)

    def _blueprint_trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute
    ) -> MccfrTrainer:
        weights = weights or self._fit_abstraction(device, seed)
        return MccfrTrainer(
            self._settings.training, self.game, self._layout, weights, seed, compute.threads
        )

    def _fit_abstraction(self, device: str, seed: int) -> Arrays:
        from sparring.networks.devices import seed_torch

        seed_torch(seed)
        cards, rng = self._fit_card_model(device, seed), np.random.default_rng(seed)
        return {**cards, **fit_centroids(CardModel(cards), self._counts, rng)}
