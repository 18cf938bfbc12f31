"""The models that inference serves besides the card model."""

import numpy as np

from sparring.algorithms.average_policy import POLICY
from sparring.games.hidden import checked_observations
from sparring.holdem.blueprint.card_model import CardModel
from sparring.holdem.blueprint.encoding import nodes_in, views_from, views_in
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.mccfr.buckets import Abstraction
from sparring.holdem.blueprint.mccfr.layout import Layout
from sparring.holdem.cards.deck import BOARD_SIZES, UNSEEN
from sparring.kernels.arrays import Array, Arrays, column
from sparring.runtime.predictor import RowModel

BUCKETS, POLICY_TABLE = "buckets", f"{POLICY}.table"
CERTAIN = 255  # a probability of 1, in the table
# No action is quite impossible, so that a range is defined after any line of play.
LOGITS = np.log(np.maximum(np.arange(CERTAIN + 1), 1e-6), dtype=np.float32)


class BucketModel(RowModel):
    """From visible cards to their bucket."""

    def __init__(self, cards: CardModel, abstraction: Abstraction) -> None:
        self._cards, self._abstraction = cards, abstraction
        self.device = cards.device

    def check(self, inputs: Arrays) -> int:
        return self._cards.check(inputs)

    def outputs(self, observations: Array) -> Arrays:
        views = views_from(observations, self._cards.outputs(observations))
        streets = np.searchsorted(BOARD_SIZES, (observations[:, 2:] != UNSEEN).sum(axis=1))
        return {"buckets": self._abstraction.buckets(views, streets)}


class TableModel(RowModel):
    """The average policy, with the inputs and outputs of Deep CFR's."""

    device = "cpu"

    def __init__(
        self, game: Holdem, layout: Layout, abstraction: Abstraction, weights: Arrays
    ) -> None:
        self._game, self._layout, self._abstraction = game, layout, abstraction
        self._table = column(weights, POLICY_TABLE, np.uint8, layout.size)

    def check(self, inputs: Arrays) -> int:
        return len(checked_observations(self._game.encoding, inputs, "observations"))

    def outputs(self, observations: Array) -> Arrays:
        game, layout, nodes = self._game, self._layout, nodes_in(observations)
        buckets = self._abstraction.buckets(views_in(observations), game.streets[nodes])
        firsts = layout.rows(game.streets[nodes], buckets) + layout.columns[nodes]
        places = np.maximum(game.legal[nodes].cumsum(axis=1) - 1, 0)
        return {"logits": LOGITS[self._table[firsts[:, None] + places]]}
