"""Hold'em players, which bet real chips in any amount."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from sparring.games.player import NewGames, Player
from sparring.holdem.cards.equity import are_nuts
from sparring.holdem.rules.betting import FOLD, Betting
from sparring.holdem.rules.translation import Translations
from sparring.kernels.arrays import Array, Arrays, Ints, pick


class HoldemTurn(NamedTuple):
    """The B hands in which a player is to act."""

    rows: Ints  # [B]
    states: Ints  # [B, ...], of the betting
    visible_cards: Array  # [B, 7], its hole cards and the board so far


class Options(NamedTuple):
    """For B decisions."""

    actions: Ints  # [B, N], legal wherever the probability is not zero
    probs: Array  # [B, N], each row sums to 1


class HoldemStrategy(Protocol):
    """A player's whole strategy, so that one can ask what it would do with other cards."""

    def card_features(self, visible_cards: Array) -> Array:
        """[B, ...], whatever it needs to know of its cards on one street."""

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        """What it keeps of each hand after either player's action. A hand begins with 0."""

    def options(self, memories: Ints, states: Ints, features: Array) -> Options: ...


@runtime_checkable
class Valued(Protocol):
    """A strategy whose model may have learned values."""

    def value_weights(self) -> Arrays: ...


def values_of(strategy: HoldemStrategy) -> Arrays:
    return strategy.value_weights() if isinstance(strategy, Valued) else {}


def keeping_the_nuts(options: Options, visible_cards: Array) -> Options:
    """A hole that nothing beats calls where it would have folded. A fold is the first action, and
    a call the second."""
    rows, probs = np.flatnonzero(options.actions[:, 0] == FOLD), options.probs.copy()
    rows = rows[are_nuts(visible_cards[rows])]
    if len(rows):
        probs[rows, 1] += probs[rows, 0]
        probs[rows, 0] = 0
    return Options(options.actions, probs)


class StrategyPlayer(Player[HoldemTurn]):
    """Samples its actions from a strategy."""

    def __init__(self, betting: Betting, strategy: HoldemStrategy) -> None:
        self.betting, self.strategy = betting, strategy

    def restart(self, games: NewGames) -> None:
        super().restart(games)
        self._states = self.betting.begin(len(games.numbers))
        self._memories = np.zeros(len(games.numbers), np.int32)

    def inform(self, rows: Ints, actions: Array) -> None:
        states = self._states[rows]
        translations = self.strategy.translate(self._memories[rows], states, actions)
        self._memories[rows] = translations.sampled(self.games.draws.next(rows))
        self._states[rows] = self.betting.after(states, actions)

    def act(self, turn: HoldemTurn) -> Ints:
        features = self.strategy.card_features(turn.visible_cards)
        options = self.strategy.options(self._memories[turn.rows], turn.states, features)
        chosen = pick(options.probs, self.games.draws.next(turn.rows))
        return options.actions[np.arange(len(turn.rows)), chosen]
