"""The average policy at a hold'em table."""

import numpy as np

from sparring.algorithms.average_policy import AveragePolicy
from sparring.holdem.blueprint.encoding import observations_of, views_of, visible_cards_in
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.player import Options, keeping_the_nuts
from sparring.holdem.rules.betting import CALL, FOLD, ILLEGAL, owed
from sparring.holdem.rules.translation import Translations, translate_actions
from sparring.kernels.arrays import Array, Ints
from sparring.runtime.predictor import Predictor


class HoldemAgent:
    """A `HoldemStrategy`. Its memory of a hand is the tree's node that the bets translate to."""

    def __init__(self, game: Holdem, predictor: Predictor) -> None:
        self._betting, self._tree = game.betting, game.tree
        self._predictor = predictor

    def card_features(self, visible_cards: Array) -> Array:
        return views_of(visible_cards, self._predictor)

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        return translate_actions(self._betting, self._tree, memories, states, actions)

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        betting, choices = self._betting, self._tree.actions[memories]
        probs = AveragePolicy(self._predictor)(
            observations_of(memories, features), choices != ILLEGAL
        )
        # The real pot may differ from the node's, so a size is carried over in pots.
        actions = betting.raises(states, betting.pots(self._tree.states[memories], choices))
        actions[:, 0], actions[:, 1] = np.where(owed(states) > 0, FOLD, CALL), CALL
        actions[:, -1] = np.maximum(betting.raise_ranges(states)[1], CALL)
        return keeping_the_nuts(Options(actions, probs), visible_cards_in(features))
