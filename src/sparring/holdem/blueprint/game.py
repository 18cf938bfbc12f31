"""Hold'em as Deep CFR sees it: the betting tree, under many deals."""

from typing import NamedTuple

import numpy as np

from sparring.games.hidden import ENDED, Decisions, Steps
from sparring.games.repeats import distinct
from sparring.holdem.blueprint.encoding import HoldemEncoding, observations_of, views_of
from sparring.holdem.cards.deck import STREETS, holes_at, shuffled_deals, visible_cards_of
from sparring.holdem.cards.equity import EXACT, duel_equities
from sparring.holdem.rules.betting import ACTOR, FOLD, ILLEGAL, STREET, Betting, forfeits
from sparring.holdem.rules.table import Table
from sparring.holdem.rules.tree import grow_tree
from sparring.kernels.arrays import Array, Floats, Ints
from sparring.kernels.compiled import kernel
from sparring.runtime.predictor import Predictor

PREFLOP_BOARDS = 1000
VISIBLE_BITS = 7 * 6


class _Worth(NamedTuple):
    """What seat 0 stands to win, at the tree's N nodes under D deals."""

    children: Ints  # [N, A]
    streets: Array  # [N]
    stakes: Ints  # [N]
    forfeits: Ints  # [N]
    edges: Array  # [D, street], its share of a stake


class Holdem:
    name = "holdem"

    def __init__(self, table: Table) -> None:
        self.betting = Betting(table)
        self.tree = grow_tree(self.betting)
        self.encoding = HoldemEncoding(self.betting, self.tree)
        states = self.tree.states
        self.stakes, self.forfeits = self.betting.stakes(states), forfeits(states)
        self.streets, self.legal = states[:, STREET].astype(np.int8), self.tree.actions != ILLEGAL
        self.view_slots = (
            states[:, ACTOR] * len(STREETS) + self.streets
        )  # which of a deal's is seen
        stack, now = self.betting.effective_stack, self.stakes[:, None]
        risked = np.clip(self.tree.actions, now, stack)
        # Chance swings a choice's value more the more it risks, and the deeper the stacks.
        self.scales = (risked * (stack / now) ** 0.25).astype(np.float32)

    def deals(self, count: int, rng: np.random.Generator, predictor: Predictor) -> "HoldemDeals":
        return HoldemDeals(self, shuffled_deals(count, rng), rng, predictor)


def street_equities(deals: Array, streets: Array | int, rng: np.random.Generator) -> Array:
    """Seat 0's equity with both hands face up. Exact, except that preflop is sampled."""
    streets = np.broadcast_to(streets, len(deals))
    visible_cards, equities = (
        visible_cards_of(deals[:, :2], deals[:, 4:], streets),
        np.zeros(len(deals)),
    )
    for rows, samples in ((streets == 0, PREFLOP_BOARDS), (streets > 0, EXACT)):
        equities[rows] = duel_equities(visible_cards, deals[:, 2:4], samples, rng, rows)
    return equities


class HoldemDeals:
    """Values leave out the luck of the board: an all-in is paid its equity, and each new card is
    charged what it moved the pot's equity by. Both are zero on average, and both cut the noise."""

    def __init__(
        self, game: Holdem, cards: Array, rng: np.random.Generator, predictor: Predictor
    ) -> None:
        self.cards = cards
        self._game = game
        streets = range(len(STREETS))
        edges = np.stack([2 * street_equities(cards, s, rng) - 1 for s in streets], axis=1)
        self._worth = _Worth(game.tree.children, game.streets, game.stakes, game.forfeits, edges)
        visible_cards = np.stack(
            [
                visible_cards_of(holes_at(cards, seat), cards[:, 4:], s)
                for seat in (0, 1)
                for s in streets
            ],
            axis=1,
        ).reshape(-1, 7)
        self._codes = (visible_cards.astype(np.int64) << np.arange(0, VISIBLE_BITS, 6)).sum(axis=1)
        self._views = views_of(visible_cards, predictor)

    def start(self) -> Steps:
        return Steps(np.zeros(len(self.cards), np.int32), np.zeros(len(self.cards), np.float32))

    def observe(self, deals: Ints, nodes: Ints) -> Decisions:
        slots = 2 * len(STREETS) * deals + self._game.view_slots.take(nodes)
        first, infosets = distinct(nodes.astype(np.int64) << VISIBLE_BITS | self._codes.take(slots))
        nodes, slots = nodes.take(first), slots.take(first)
        return Decisions(
            infosets,
            observations_of(nodes, self._views.take(slots, axis=0)),
            slots // len(STREETS) % 2,
            self._game.legal.take(nodes, axis=0),
            self._game.scales.take(nodes, axis=0),
        )

    def baselines(self, deals: Ints, nodes: Ints) -> Floats:
        baselines = np.empty((len(nodes), self._game.encoding.num_actions), np.float32)
        _baselines(self._worth, deals, nodes, baselines)
        return baselines

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps:
        steps = Steps(np.empty(len(nodes), np.int32), np.empty(len(nodes), np.float32))
        _step(self._worth, deals, nodes, actions, steps)
        return steps


@kernel
def _called(worth: _Worth, deal: int, node: int, street: int) -> float:
    return float(worth.stakes[node] * worth.edges[deal, street])


@kernel
def _baselines(worth: _Worth, deals: Ints, nodes: Ints, baselines: Floats) -> None:
    for row, node in enumerate(nodes):
        called = _called(worth, deals[row], node, worth.streets[node])
        for action in range(baselines.shape[1]):
            baselines[row, action] = worth.forfeits[node] if action == FOLD else called


@kernel
def _step(worth: _Worth, deals: Ints, nodes: Ints, actions: Array, out: Steps) -> None:
    for row, node in enumerate(nodes):
        child = worth.children[node, actions[row]]
        value = _called(worth, deals[row], node, worth.streets[node])
        if child != ENDED:
            value -= _called(worth, deals[row], node, worth.streets[child])
        out.nodes[row] = child
        out.values[row] = worth.forfeits[node] if actions[row] == FOLD else value
