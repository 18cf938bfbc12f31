"""The betting before the flop, as a game between the 169 kinds of hole.

A strategy for both seats is given by its `reach` [seat, nodes, kinds]: how often each kind makes
its own moves on the way to a node. In that form, the mean of two strategies is a strategy.
"""

from collections.abc import Sequence

import numpy as np

from sparring.games.hidden import ENDED
from sparring.holdem.blueprint.game import Holdem
from sparring.holdem.blueprint.mccfr.layout import TableLayout
from sparring.holdem.blueprint.mccfr.model import CERTAIN
from sparring.holdem.cards.deck import HOLES, SUITS
from sparring.holdem.cards.kinds import EXAMPLES, KINDS, MEETINGS, NUM_KINDS, preflop_edges
from sparring.holdem.rules.betting import ACTOR, GOING, ILLEGAL, PUT, STATUS, STREET, Betting, top
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.solver import Game, Lock, Solver
from sparring.holdem.solver.tree import Line, StreetTree, grow_subgame
from sparring.holdem.values.all_ins import AllIns, answers
from sparring.kernels.arrays import Array, Floats, Ints

# In pots. A larger one is not in the tree, and is answered on its own. Checkpoints depend on it.
LARGEST_ALL_IN = 8
ITERATIONS = 250
SLACK = 1e-4  # every action has this chance, so that play is defined after it


class FirstStreet:
    """Its tree is the blueprint's, so that a strategy can take the blueprint's place in its table.

    `gains` are [seat, going leaves, kinds]: what the later betting adds, as a share of the pot.
    """

    def __init__(self, game: Holdem) -> None:
        self.betting, self._tree = game.betting, game.tree
        self._layout = TableLayout(game, [NUM_KINDS])  # the start of the table
        self._nodes: dict[Line, int] = {}  # the blueprint's
        self._offers: dict[Line, list[int]] = {}
        self._list((), 0)
        self.trunk = grow_subgame(self.betting, self.betting.begin(1), {0: self._offers}, Pot())[0]
        self._decisions = self.trunk.layout.decisions.tolist()
        self.going = going_leaves(self.trunk)

    def has(self, actions: Sequence[int]) -> bool:
        """Whether a hand's bets before the flop are all in the blueprint's tree."""
        tree, node = self._tree, 0
        for action in actions:
            if node == ENDED or tree.states[node, STREET]:
                break
            if action not in (offered := tree.actions[node].tolist()):
                return False
            node = tree.children[node, offered.index(action)]
        return True

    def read(self, table: Array) -> Floats:
        """The blueprint's strategy."""
        block = self._layout.blocks(table[: self._layout.size])[0]
        columns = (self._columns(self._blueprint_node(node)) for node in self._decisions)
        counts = self.trunk.layout.counts[self._decisions]
        return self._reach([block[:, c].T[:n] for c, n in zip(columns, counts, strict=True)])

    def write(self, table: Array, reach: Floats, calls: Floats) -> None:
        """`calls` are as `all_in_calls` gives them."""
        block = self._layout.blocks(table[: self._layout.size])[0]
        for node in self._decisions:
            cells, chances = (
                block[:, self._columns(self._blueprint_node(node))],
                self._at(reach, node),
            )
            cells[:] = 0
            cells[:, : len(chances)] = np.rint(CERTAIN * chances.T)
        for node, chances in zip(self.without_all_in(), calls, strict=True):
            answering = self._tree.children[self._blueprint_node(node), -1]
            block[:, self._columns(answering)] = np.rint(
                CERTAIN * np.stack([1 - chances, chances]).T
            )

    def solved(self, gains: Floats) -> Floats:
        solver = self._solver(gains, [])
        for _ in range(ITERATIONS):
            solver.iterate()
        return self._reach([solver.policy(node)[:, EXAMPLES] for node in self._decisions])

    def playing(self, reach: Floats, gains: Floats) -> Solver:
        """A solver that holds that strategy, to be asked for values."""
        locks = [Lock((), node, self._at(reach, node)[:, KINDS]) for node in self._decisions]
        return self._solver(gains, locks)

    def without_all_in(self) -> list[int]:
        """The decisions at which the tree leaves it out."""
        counts, own_counts = self._layout.counts, self.trunk.layout.counts
        return [n for n in self._decisions if own_counts[n] < counts[self._blueprint_node(n)]]

    def all_in_calls(self, reach: Floats, gains: Floats) -> Floats:
        """[decisions without an all-in, kinds]: how often one made there is called."""
        nodes, solver = self.without_all_in(), self.playing(reach, gains)
        states, rows = self.trunk.states[nodes], np.arange(len(nodes))
        shovers = states[:, ACTOR]
        values = np.array([solver.values(seat, nodes)[:, EXAMPLES] for seat in (0, 1)])
        callers = reach[1 - shovers, nodes]
        worths = values[shovers, rows] * len(HOLES) / (callers @ MEETINGS.T)
        forfeits = states[rows, PUT + 1 - shovers]
        return answers(AllIns(callers, worths, forfeits, self.betting.effective_stack))

    def _list(self, line: Line, node: int) -> None:
        tree, called = self._tree, int(top(self._tree.states[[node]])[0])
        choices = np.flatnonzero(tree.actions[node] != ILLEGAL)
        if self.betting.effective_stack - called > LARGEST_ALL_IN * 2 * called:
            choices = choices[:-1]
        self._nodes[line], self._offers[line] = node, tree.actions[node, choices].tolist()
        for action, child in zip(self._offers[line], tree.children[node, choices], strict=True):
            if child != ENDED and not tree.states[child, STREET]:
                self._list((*line, action), int(child))

    def _blueprint_node(self, node: int) -> int:
        return self._nodes[self.trunk.line(node)]

    def _columns(self, blueprint_node: int) -> slice:
        first = int(self._layout.columns[blueprint_node])
        return slice(first, first + int(self._layout.counts[blueprint_node]))

    def _reach(self, weights: list[Array]) -> Floats:
        """From each decision's [actions, kinds], on any scale."""
        reach = np.ones((2, len(self.trunk.states), NUM_KINDS), np.float32)
        for node, own in zip(self._decisions, weights, strict=True):
            chances = own / np.maximum(own.sum(axis=0), SLACK) + SLACK
            children = self.trunk.children(node)
            reach[:, children] = reach[:, [node]]
            reach[self.trunk.layout.actors[node], children] *= chances / chances.sum(axis=0)
        return reach

    def _at(self, reach: Floats, node: int) -> Floats:
        """[actions, kinds], the chances."""
        weights = reach[self.trunk.layout.actors[node], self.trunk.children(node)]
        weights = np.maximum(weights, np.finfo(np.float32).tiny)
        return np.asarray(weights / weights.sum(axis=0))

    def _solver(self, gains: Floats, locks: Sequence[Lock]) -> Solver:
        return preflop_solver(self.betting, self.trunk, np.ones((2, len(HOLES))), gains, locks)


def going_leaves(trunk: StreetTree) -> Ints:
    """Those that are not all-in."""
    leaves = trunk.layout.leaves
    return np.asarray(leaves[trunk.states[leaves, STATUS] == GOING])


def preflop_solver(
    betting: Betting, trunk: StreetTree, ranges: Array, gains: Floats, locks: Sequence[Lock] = ()
) -> Solver:
    """Holes of one kind must have one weight."""
    states, wins = trunk.states[trunk.layout.leaves], MEETINGS * preflop_edges()
    stakes, is_going = betting.stakes(states).astype(np.float32), states[:, STATUS] == GOING

    def leaf_values(seat: int, reach: Floats, iteration: int | None) -> Floats:
        theirs = reach[1 - seat].take(EXAMPLES, axis=1)
        shares = theirs @ wins.T
        shares[is_going] += 2 * gains[seat] * (theirs[is_going] @ MEETINGS.T)
        return np.asarray((stakes[:, None] * shares).take(KINDS, axis=1))

    runouts = Runouts(np.zeros(0, np.intp), ranges, (0,) * len(SUITS), streets=1)
    return Solver(Game([trunk], runouts, ranges, locks, leaf_values))
