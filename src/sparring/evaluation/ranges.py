"""What one seat can infer about the other's hole cards."""

import numpy as np

from sparring.core.arrays import Array, Ints
from sparring.games.poker.betting import STREET
from sparring.games.poker.cards import BITS, BOARD_SIZES, HOLES, visible_cards_of
from sparring.games.poker.equity import HOLE_MASKS
from sparring.games.poker.player import HoldemStrategy


def possible_holes(seen: Array) -> Array:
    """For each of `HOLES`, whether it avoids the cards seen."""
    return np.asarray(HOLE_MASKS & np.bitwise_or.reduce(BITS[seen]) == 0)


class EveryHole:
    """Asks a player what it would do with each pair of hole cards, on one board."""

    def __init__(self, player: HoldemStrategy, board: Array) -> None:
        self._player = player
        self._board = board
        self._streets: dict[int, tuple[Array, Array]] = {}

    def options(self, memory: Ints, state: Ints) -> tuple[Ints, Array]:
        """The different actions [N] in one hand, and their probabilities [len(HOLES), N]."""
        street = int(state[0, STREET])
        if street not in self._streets:
            rows = np.flatnonzero(possible_holes(self._board[: BOARD_SIZES[street]]))
            visible_cards = visible_cards_of(HOLES[rows], self._board, street)
            self._streets[street] = rows, self._player.card_features(visible_cards)
        rows, features = self._streets[street]
        options = self._player.options(
            memory.repeat(len(rows)), state.repeat(len(rows), axis=0), features
        )
        actions = np.unique(options.actions)
        probs = np.zeros((len(HOLES), len(actions)))
        for index, action in enumerate(actions):
            probs[rows, index] = np.einsum("ha,ha->h", options.probs, options.actions == action)
        return actions, probs
