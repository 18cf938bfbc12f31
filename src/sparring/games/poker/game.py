"""Hold'em as Deep CFR sees it: the betting tree, under many deals."""

import numpy as np

from sparring.arrays import Array, Floats, Ints, distinct
from sparring.games.hidden import ENDED, Decisions, Steps
from sparring.games.poker.betting import ACTOR, FOLD, ILLEGAL, STREET, Betting, forfeits
from sparring.games.poker.cards import STREETS, holes_at, shuffled_deals, sights_of
from sparring.games.poker.encoding import HoldemEncoding, observations_of, views_of
from sparring.games.poker.equity import EXACT, duel_equities
from sparring.games.poker.settings import Table
from sparring.games.poker.tree import grow_tree
from sparring.predictor import Predictor

PREFLOP_BOARDS = 1000
SIGHT_BITS = 7 * 6


class Holdem:
    name = "holdem"

    def __init__(self, table: Table) -> None:
        self.betting = Betting(table)
        self.tree = grow_tree(self.betting)
        self.encoding = HoldemEncoding(self.betting, self.tree)
        self.stakes = self.betting.stakes(self.tree.states)
        stack, now = self.betting.effective_stack, self.stakes[:, None]
        risked = np.clip(self.tree.actions, now, stack)
        # Chance swings a choice's value more the more it risks, and the deeper the stacks.
        self.scales = (risked * (stack / now) ** 0.25).astype(np.float32)

    def deals(self, count: int, rng: np.random.Generator, predictor: Predictor) -> "HoldemDeals":
        return HoldemDeals(self, shuffled_deals(count, rng), rng, predictor)


def street_equities(deals: Array, streets: Array | int, rng: np.random.Generator) -> Array:
    """Seat 0's equity with both hands face up. Exact, except that preflop is sampled."""
    streets = np.broadcast_to(streets, len(deals))
    sights, equities = sights_of(deals[:, :2], deals[:, 4:], streets), np.zeros(len(deals))
    for rows, samples in ((streets == 0, PREFLOP_BOARDS), (streets > 0, EXACT)):
        equities[rows] = duel_equities(sights[rows], deals[rows, 2:4], samples, rng)
    return equities


class HoldemDeals:
    """Values leave out the luck of the board: an all-in is paid its equity, and each new card is
    charged what it moved the pot's equity by. Both are zero on average, and both cut the noise."""

    def __init__(
        self, game: Holdem, cards: Array, rng: np.random.Generator, predictor: Predictor
    ) -> None:
        self.cards = cards
        self._game = game
        self._tree = game.tree
        streets = range(len(STREETS))
        self._edges = np.stack([2 * street_equities(cards, s, rng) - 1 for s in streets], axis=1)
        sights = np.stack(
            [sights_of(holes_at(cards, seat), cards[:, 4:], s) for seat in (0, 1) for s in streets],
            axis=1,
        ).reshape(-1, 7)
        self._codes = (sights.astype(np.int64) << np.arange(0, SIGHT_BITS, 6)).sum(axis=1)
        self._views = views_of(sights, predictor)

    def start(self) -> Steps:
        return Steps(np.zeros(len(self.cards), np.int32), np.zeros(len(self.cards), np.float32))

    def look(self, deals: Ints, nodes: Ints) -> Decisions:
        states = self._tree.states.take(nodes, axis=0)
        sights = (2 * deals + states[:, ACTOR]) * len(STREETS) + states[:, STREET]
        first, infosets = distinct(nodes.astype(np.int64) << SIGHT_BITS | self._codes[sights])
        nodes = nodes[first]
        return Decisions(
            infosets,
            observations_of(nodes, self._views.take(sights[first], axis=0)),
            states[first, ACTOR],
            self._tree.actions.take(nodes, axis=0) != ILLEGAL,
            self._game.scales.take(nodes, axis=0),
        )

    def guesses(self, deals: Ints, nodes: Ints) -> Floats:
        states = self._tree.states.take(nodes, axis=0)
        guesses = np.empty((len(nodes), self._game.encoding.num_actions), np.float32)
        guesses[:] = (self._game.stakes[nodes] * self._edges[deals, states[:, STREET]])[:, None]
        guesses[:, FOLD] = forfeits(states)
        return guesses

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps:
        states, children = (
            self._tree.states.take(nodes, axis=0),
            self._tree.children[nodes, actions],
        )
        edges = self._edges[deals, states[:, STREET]]
        next_edges = self._edges[deals, self._tree.states[children, STREET]]
        called = self._game.stakes[nodes] * np.where(children == ENDED, edges, edges - next_edges)
        values = np.where(actions == FOLD, forfeits(states), called)
        return Steps(children, values.astype(np.float32))
