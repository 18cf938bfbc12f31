"""Anything that plays hold'em for real chips, with bets of any size."""

from typing import NamedTuple, Protocol

from sparring.core.arrays import Array, Ints


class Options(NamedTuple):
    """For B decisions."""

    actions: Ints  # [B, N], legal wherever the share is not zero
    probs: Array  # [B, N], each row sums to 1


class HoldemPlayer(Protocol):
    """It gives its whole strategy, so that one can ask what it would do with other cards."""

    def card_features(self, visible_cards: Array) -> Array:
        """[B, ...], whatever it needs to know of its cards on one street."""

    def follow(self, memories: Ints, states: Ints, actions: Ints) -> Ints:
        """What it keeps of each hand after either player's action. A hand begins with 0."""

    def options(self, memories: Ints, states: Ints, features: Array) -> Options: ...
