"""Linear MCCFR (Brown and Sandholm, AAAI 2019): a deal's weight is the number of deals so far."""

import itertools
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import BaseModel

from sparring.algorithms.trainer import Checkpointable, Counting, Metrics, Trainer, TrainerState
from sparring.holdem.blueprint.card_model import card_metrics
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.mccfr.actor import BucketedDeals, checked_deals
from sparring.holdem.blueprint.mccfr.layout import TableLayout
from sparring.holdem.blueprint.mccfr.model import CERTAIN, POLICY_TABLE
from sparring.holdem.blueprint.mccfr.settings import MccfrTraining
from sparring.holdem.blueprint.mccfr.traversal import TraversalPass, Traverser
from sparring.kernels.arrays import Arrays, column

TRAVERSALS_A_DEAL = 4  # each hole from each seat
MILLION, PASS_DEALS = 1e6, 2250


class MccfrNotes(BaseModel):
    """The trainer's part of checkpoint.json."""

    deals: int = 0
    published: int = 0  # the deals behind the last version that it asked for
    decision_nodes: int = 0


class MccfrTrainer(Trainer, Checkpointable, Counting):
    """It traverses a chunk as it takes it in, so it holds no deals. Its draws depend on the seed
    and the count of deals alone, so with one thread a replayed stream gives the same tables."""

    def __init__(
        self,
        settings: MccfrTraining,
        game: Holdem,
        layout: TableLayout,
        weights: Arrays,
        seed: int,
        threads: int,
    ) -> None:
        """`weights` has the card model and the centroids."""
        self._settings, self._layout, self._fixed, self._seed = settings, layout, weights, seed
        self._stack = game.betting.effective_stack
        self._traverser = Traverser(game, layout)
        self._tables = self._traverser.tables
        self._threads = ThreadPoolExecutor(threads, "traversal")
        self.notes = MccfrNotes()

    def wants_experience(self) -> bool:
        return not self.can_train()

    def can_train(self) -> bool:
        """Early on, a version is due whenever the deals have doubled."""
        published = self.notes.published
        return self.notes.deals - published >= min(published or 1, self._settings.deals_per_version)

    def ingest(self, arrays: Arrays, *, current: bool = True) -> int:
        deals = checked_deals(arrays, self._layout.buckets)
        if count := len(deals.edges):
            self.notes.deals += count
            visited = self._threads.map(self._traverser.traverse, self._passes(deals))
            self.notes.decision_nodes += sum(visited)
        return count

    def train(self) -> Metrics:
        self.notes.published = self.notes.deals
        return self.metrics()

    def metrics(self) -> Metrics:
        notes = self.notes
        return {
            "traversals": TRAVERSALS_A_DEAL * notes.deals,
            "decision_nodes": notes.decision_nodes,
            **card_metrics(self._fixed),
        }

    def weights(self) -> Arrays:
        """Where the average is still empty it has the current strategy, or else the uniform one."""
        layout, policy = self._layout, np.empty(self._layout.size, np.uint8)
        blocks = zip(*map(layout.blocks, (*self._tables, policy)), strict=True)
        for street, (regrets, sums, block) in enumerate(blocks):
            shares = sums + 1e-20 * np.maximum(regrets, np.float32(1e-10))
            block[:] = np.rint(CERTAIN * layout.normalised(street, shares))
        return {**self._fixed, POLICY_TABLE: policy}

    def state(self) -> TrainerState:
        return TrainerState(self._tables._asdict(), self.notes.model_dump())

    def unsaved_memory(self) -> tuple[Arrays, int]:
        return {}, 1

    def restore(self, state: TrainerState, segments: Iterable[Arrays]) -> None:
        self.notes = MccfrNotes.model_validate(state.notes)
        for name, table in self._tables._asdict().items():
            table[:] = column(state.arrays, name, table.dtype.type, len(table))

    def _passes(self, deals: BucketedDeals) -> Iterator[TraversalPass]:
        done = self.notes.deals
        weight, seeds = done / MILLION, np.random.default_rng([self._seed, done])
        # The noise in a regret grows with the root of the deals, so the threshold does too.
        stacks = (self._settings.pruning or math.inf) * math.sqrt(done / MILLION)
        starts = range(0, len(deals.edges), PASS_DEALS)
        for seated, seat, start in itertools.product((deals, deals.swapped()), (0, 1), starts):
            part = BucketedDeals(*(array[start : start + PASS_DEALS] for array in seated))
            yield TraversalPass(part, seat, weight, -stacks * self._stack * weight, *seeds.spawn(1))
