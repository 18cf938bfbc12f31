"""Self-play's part: it deals, and reduces each deal to what a traversal needs of it."""

from typing import NamedTuple

import numpy as np

from sparring.algorithms.algorithm import Experience
from sparring.errors import InputError
from sparring.holdem.blueprint.mccfr.model import BUCKETS
from sparring.holdem.blueprint.mccfr.settings import Dealing
from sparring.holdem.cards.deck import BOARD_SIZES, STREETS, visible_cards_of
from sparring.holdem.cards.equity import EXACT, mutual_equities
from sparring.kernels.arrays import Array, Arrays, column
from sparring.runtime.predictor import Predictor, predict_rows

RUNOUTS = (128, 128, EXACT, EXACT)  # by street. Their noise adds a little variance, and no bias


class Deals(NamedTuple):
    buckets: Array  # [D, seat, street] uint16
    edges: Array  # [D, street] float16: the share of a stake that seat 0 wins by checking down

    def swapped(self) -> "Deals":
        return Deals(self.buckets[:, ::-1], -self.edges)


def checked_deals(arrays: Arrays, bucket_counts: Array) -> Deals:
    """From outside, or `InputError` with one of a few fixed reasons."""
    buckets = column(arrays, "buckets", np.uint16, None, 2, len(STREETS))
    edges = column(arrays, "edges", np.float16, len(buckets), len(STREETS))
    if (buckets >= bucket_counts).any():
        raise InputError("a bucket is not one of this run")
    if not (np.abs(edges) <= 1).all():
        raise InputError("an equity is not between 0 and 1")
    return Deals(buckets, edges)


class Dealer:
    """Finding a hole's buckets costs more than a traversal, so each hole meets several others."""

    def __init__(self, settings: Dealing, predictor: Predictor, rng: np.random.Generator) -> None:
        self._settings, self._predictor, self._rng = settings, predictor, rng

    def step(self) -> Experience:
        count, seats = self._settings.boards, self._settings.holes
        decks = self._rng.permuted(np.tile(np.arange(52, dtype=np.uint8), (count, 1)), axis=1)
        boards, holes = decks[:, :5], decks[:, 5 : 5 + 2 * seats].reshape(count, seats, 2)
        pairs = np.column_stack(np.tril_indices(seats, -1))
        equities = [
            mutual_equities(holes, boards[:, :size], runouts, self._rng)[:, *pairs.T]
            for size, runouts in zip(BOARD_SIZES, RUNOUTS, strict=True)
        ]
        edges = (2 * np.stack(equities, axis=2) - 1).astype(np.float16)
        by_board = self._buckets(holes, boards)[:, pairs], edges
        # Deals that share a board are kept apart, or each would be learned from its neighbours.
        deals = Deals(*(np.concatenate(array.swapaxes(0, 1)) for array in by_board))
        return Experience(deals._asdict(), len(deals.edges), len(deals.edges))

    def _buckets(self, holes: Array, boards: Array) -> Array:
        """[boards, holes, street]."""
        cards = holes.reshape(-1, 2), boards.repeat(holes.shape[1], axis=0)
        visible_cards = np.stack([visible_cards_of(*cards, s) for s in range(len(STREETS))], axis=1)
        outputs = predict_rows(self._predictor, BUCKETS, visible_cards.reshape(-1, 7))
        return outputs["buckets"].reshape(*holes.shape[:2], len(STREETS))
