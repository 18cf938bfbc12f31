"""Hold'em's card model: from the visible cards to the histogram of its equity on the river.

A table before the flop, a network on the flop and the turn, and the exact answer on the river.
"""

import numpy as np

from sparring.algorithms.average_policy import softmax
from sparring.errors import InputError
from sparring.games.hidden import whole
from sparring.holdem.blueprint.encoding import CARD_MODEL
from sparring.holdem.cards.deck import UNSEEN, are_visible_cards
from sparring.holdem.cards.equity import BINS, standings
from sparring.holdem.cards.features import NUM_CARD_FEATURES, card_features
from sparring.holdem.cards.kinds import NUM_KINDS, kinds_of
from sparring.kernels.arrays import Array, Arrays, column
from sparring.networks.perceptron.forward import PerceptronForward
from sparring.runtime.predictor import RowModel

PREFLOP, ERROR = f"{CARD_MODEL}.preflop", f"{CARD_MODEL}.error"
CENTRES = (np.arange(BINS, dtype=np.float32) + 0.5) / BINS


def card_metrics(weights: Arrays) -> dict[str, float]:
    return {"card_error": float(weights[ERROR][0])}


class CardModel(RowModel):
    device = "cpu"  # its features cost more than its network

    def __init__(self, weights: Arrays) -> None:
        shape = (NUM_CARD_FEATURES, BINS)
        self._network = PerceptronForward(
            weights, CARD_MODEL, shape, lambda rows: whole(card_features(rows))
        )
        self._preflop = column(weights, PREFLOP, np.float32, NUM_KINDS, BINS)

    def check(self, inputs: Arrays) -> int:
        visible_cards = column(inputs, "observations", np.uint8, None, 7)
        if not are_visible_cards(visible_cards):
            raise InputError(f"a row must be 2, 5, 6 or 7 different cards, padded with {UNSEEN}")
        return len(visible_cards)

    def outputs(self, observations: Array) -> Arrays:
        preflop, river = observations[:, 2] == UNSEEN, observations[:, 6] != UNSEEN
        histograms = np.zeros((len(observations), BINS), np.float32)
        histograms[preflop] = self._preflop[kinds_of(observations[preflop])]
        between = ~preflop & ~river
        if between.any():
            histograms[between] = softmax(self._network(observations[between]))
        equities = histograms @ CENTRES
        equities[river] = standings(observations[river])
        histograms[river, np.minimum(equities[river] * BINS, BINS - 1).astype(np.intp)] = 1
        return {"histograms": histograms, "equities": equities}
