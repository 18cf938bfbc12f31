"""External sampling (Lanctot et al., NIPS 2009) on tables, with the pruning of Pluribus (Brown
and Sandholm, Science 2019).

As in Deep CFR's traversals, values leave out the luck of the board, and the opponent's actions
that were not sampled count as if the hand were checked down. Neither adds bias.
"""

from typing import NamedTuple

import numpy as np

from sparring.games.hidden import ENDED
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.mccfr.actor import BucketedDeals
from sparring.holdem.blueprint.mccfr.layout import TableLayout
from sparring.holdem.cards.deck import STREETS
from sparring.holdem.rules.betting import ACTOR, FOLD
from sparring.kernels.arrays import Array, Floats, Ints
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.prefetch import prefetch

# The fields of a node's record. A child follows for each legal action, a fold first.
COLUMN, COUNT, SEAT, STREET, STAKE, FORFEIT, CHILDREN = range(7)
PRUNED_SHARE = 0.95  # of the traversals
SKIPPED = -1.0  # in place of a pruned action's probability
DRAW_BITS, MIXER = 24, 0x2545F4914F6CDD1D


class RegretTables(NamedTuple):
    regrets: Floats
    sums: Array  # of the average strategy. In float32, hours of small additions would be lost


class TraversalPass(NamedTuple):
    """One traversal of each of some deals."""

    deals: BucketedDeals
    first_traverser: int  # then the seats take turns, so that neither learns from a fixed rival
    weight: float
    threshold: float  # the regret below which an action is pruned
    rng: np.random.Generator


class _Pass(NamedTuple):
    """The same for compiled code, with D deals."""

    weight: float
    traversers: Array  # [D]
    rows: Array  # [D, seat, street], where each bucket's cells begin
    edges: Floats  # [D, street]
    thresholds: Floats  # [D]
    seeds: Array  # [D]


class _Visits(NamedTuple):
    """The V nodes that one traversal reaches, each after its parent."""

    nodes: Ints  # [V]
    parents: Ints  # [V]
    actions: Ints  # [V], by which the parent led here
    depths: Ints  # [V]
    probs: Floats  # [V, A]
    gains: Floats  # [V, A]: for seat 0, each action's value less that of checking down after it


class Traverser:
    """Threads may share one, and its tables. They take no locks, so a rare update is lost."""

    def __init__(self, game: Holdem, layout: TableLayout) -> None:
        self.tables = RegretTables(np.zeros(layout.size, np.float32), np.zeros(layout.size))
        self._layout, self._shape = layout, game.legal.shape
        legal_first = np.argsort(~game.legal, axis=1, kind="stable")
        children = np.take_along_axis(game.tree.children, legal_first, axis=1)
        fields = layout.columns, layout.counts, game.tree.states[:, ACTOR], game.streets
        forfeits = game.forfeits * game.legal[:, FOLD]
        self._nodes = np.column_stack([*fields, game.stakes, forfeits, children]).astype(np.int32)

    def traverse(self, task: TraversalPass) -> int:
        """Returns how many decisions it visited."""
        deals, rng, count = task.deals, task.rng, len(task.deals.edges)
        how = _Pass(
            task.weight,
            (task.first_traverser + np.arange(count)) % 2,
            self._layout.rows(np.arange(len(STREETS)), deals.buckets),
            deals.edges.astype(np.float32),
            np.where(rng.random(count) < PRUNED_SHARE, task.threshold, -np.inf).astype(np.float32),
            rng.integers(2**62, size=count),
        )
        lists = np.empty((4, self._shape[0]), np.int32)
        lists[:, 0] = 0  # the root
        visits = _Visits(*lists, *np.empty((2, *self._shape), np.float32))
        return _traverse(self._nodes, self.tables, how, visits)


@rare_kernel
def _traverse(nodes: Ints, tables: RegretTables, how: _Pass, visits: _Visits) -> int:
    visited = 0
    for deal in range(len(how.rows)):
        count = _descend(nodes, tables, how, deal, visits)
        _ascend(nodes, tables.regrets, how, deal, visits, count)
        visited += count
    return visited


@kernel
def _descend(nodes: Ints, tables: RegretTables, how: _Pass, deal: int, visits: _Visits) -> int:
    """Lists the visits, and adds to the average strategy. Returns how many there are."""
    visit, fetched, count, traverser = 0, 0, 1, how.traversers[deal]
    while visit < count:
        for ahead in range(fetched, count):
            node = nodes[visits.nodes[ahead]]
            prefetch(tables.regrets, _cell(node, how, deal))
            # Only the opponent's sums are added to. A product spares the loop a branch.
            prefetch(tables.sums, _cell(node, how, deal) * (node[SEAT] != traverser))
        fetched = count
        node, probs = nodes[visits.nodes[visit]], visits.probs[visit]
        cell = _cell(node, how, deal)
        _match_regrets(tables.regrets, cell, node[COUNT], probs, visits.gains[visit])
        if node[SEAT] == traverser:
            for action in range(node[COUNT]):
                child = node[CHILDREN + action]
                if child == ENDED:
                    continue
                if tables.regrets[cell + action] < how.thresholds[deal] and not probs[action]:
                    probs[action] = SKIPPED
                else:
                    count = _add_visit(visits, count, child, visit, action)
        else:
            # The opponent's nodes are visited in proportion to its own reach, which is the weight
            # the average strategy needs. One draw serves a whole depth, so that the traverser's
            # actions are compared on equal luck.
            draw, action = _draw(how.seeds[deal] + visits.depths[visit]), -1
            for index in range(node[COUNT]):
                tables.sums[cell + index] += how.weight * probs[index]
                action += draw >= 0
                draw -= probs[index]
            if node[CHILDREN + action] != ENDED:
                count = _add_visit(visits, count, node[CHILDREN + action], visit, action)
        visit += 1
    return count


@kernel
def _cell(node: Ints, how: _Pass, deal: int) -> int:
    return int(how.rows[deal, node[SEAT], node[STREET]] + node[COLUMN])


@kernel
def _draw(key: int) -> float:
    """In [0, 1), by hashing."""
    for _ in range(2):
        key = (key ^ key >> 29) * MIXER
    return (key >> 64 - DRAW_BITS & (1 << DRAW_BITS) - 1) / (1 << DRAW_BITS)


@kernel
def _add_visit(visits: _Visits, count: int, node: int, parent: int, action: int) -> int:
    visits.nodes[count], visits.parents[count], visits.actions[count] = node, parent, action
    visits.depths[count] = visits.depths[parent] + 1
    return count + 1


@kernel
def _match_regrets(regrets: Floats, cell: int, count: int, probs: Floats, gains: Floats) -> None:
    total = np.float32(0)
    for action in range(count):
        probs[action], gains[action] = max(regrets[cell + action], np.float32(0)), 0
        total += probs[action]
    even = np.float32(total == 0)
    scale = np.float32(1) / (total + even * np.float32(count))
    for action in range(count):
        probs[action] = (probs[action] + even) * scale


@kernel
def _ascend(
    nodes: Ints, regrets: Floats, how: _Pass, deal: int, visits: _Visits, count: int
) -> None:
    """Finds the gains from the last visit to the first, and adds to the traverser's regrets."""
    edges, traverser = how.edges[deal], how.traversers[deal]
    weight = np.float32(how.weight if traverser == 0 else -how.weight)
    for visit in range(count - 1, -1, -1):
        node, probs, gains = nodes[visits.nodes[visit]], visits.probs[visit], visits.gains[visit]
        edge = edges[node[STREET]]
        called = np.float32(node[STAKE]) * edge
        if node[FORFEIT]:
            gains[FOLD] = np.float32(node[FORFEIT]) - called
        gain = np.float32(0)
        if node[SEAT] == traverser:
            cell = _cell(node, how, deal)
            for action in range(node[COUNT]):
                gain += probs[action] * gains[action]
            for action in range(node[COUNT]):
                explored = np.float32(probs[action] != SKIPPED)
                regrets[cell + action] += explored * weight * (gains[action] - gain)
        else:
            gain = gains[0] * (probs[0] if node[FORFEIT] else np.float32(1))
            for action in range(1, node[COUNT]):
                gain += gains[action]
        parent = visits.parents[visit]
        before = np.float32(nodes[visits.nodes[parent], STAKE]) * edge
        visits.gains[parent, visits.actions[visit]] = called + gain - before
