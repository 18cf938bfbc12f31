"""Translates bets of any size to the tree's own, by the pseudo-harmonic rule of Ganzfried and
Sandholm (IJCAI 2013)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sparring.games.hidden import ENDED
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    GOING,
    ILLEGAL,
    STATUS,
    STREET,
    Betting,
    owed,
    top,
)
from sparring.holdem.rules.tree import Tree
from sparring.kernels.arrays import Array, Ints

MISMATCH = 100.0


class Translations(NamedTuple):
    """Two memories, such as nodes of a tree, one of which each of B hands is to have."""

    smaller: Ints
    larger: Ints
    chances: Array  # of the smaller

    @classmethod
    def certain(cls, memories: Ints) -> Self:
        return cls(memories, memories, np.ones(len(memories)))

    def sampled(self, draws: Array) -> Ints:
        """Given a number in [0, 1) for each hand."""
        return np.where(draws < self.chances, self.smaller, self.larger)


def smaller_chance(bet: Array, smaller: Array, larger: Array) -> Array:
    """All in pots. A bet outside the two sizes is read as the nearer."""
    gap = np.maximum(larger - smaller, 1e-12)
    return np.asarray(np.clip((larger - bet) * (1 + smaller) / (gap * (1 + bet)), 0, 1))


def neighbours(
    betting: Betting, state: Ints, offered: Sequence[int], action: int
) -> list[tuple[int, float]]:
    """Which of the offered actions, smallest first, stand for one in a hand, and their shares."""
    if action in offered:
        return [(action, 1.0)]
    raises = [other for other in offered if other > CALL] or offered[-1:]
    smaller = max((other for other in raises if other < action), default=raises[0])
    larger = min((other for other in raises if other > action), default=raises[-1])
    chance = float(smaller_chance(*betting.pots(state, np.array([[action, smaller, larger]]))[0]))
    return [(smaller, chance), (larger, 1 - chance)]


def translate_actions(
    betting: Betting, tree: Tree, nodes: Ints, states: Ints, actions: Ints
) -> Translations:
    """`states` are the real hands before their `actions`, and `nodes` their translations."""
    ours = tree.actions[nodes]
    bets = betting.pots(states, actions[:, None])
    sizes = np.where(ours > CALL, betting.pots(tree.states[nodes], ours), np.nan)
    below = np.where(sizes <= bets, sizes, -np.inf).argmax(axis=1)
    above = np.where(sizes >= bets, sizes, np.inf).argmin(axis=1)
    # Column 0 is the fold, so there it means that no size lies on that side.
    below, above = np.where(below > 0, below, above), np.where(above > 0, above, below)
    rows, raised = np.arange(len(nodes)), actions > CALL
    chances = np.nan_to_num(smaller_chance(bets[:, 0], sizes[rows, below], sizes[rows, above]))
    after, reached = betting.after(states, actions), []
    for choices in (below, above):
        children = tree.children[nodes, np.where(raised, choices, actions)]
        for row in np.flatnonzero((children == ENDED) & (after[:, STATUS] == GOING)):
            children[row] = _nearest(betting, tree, after[row : row + 1])
        reached.append(children)
    return Translations(reached[0], reached[1], chances)


def _nearest(betting: Betting, tree: Tree, state: Ints) -> int:
    """For a hand that goes on after its translation is all-in: the node most like it."""
    states = tree.states
    distances = np.abs(np.log(top(states) / top(state)))
    distances += np.abs(owed(states) / top(states) - owed(state) / top(state))
    distances += MISMATCH * (states[:, [ACTOR, STREET]] != state[:, [ACTOR, STREET]]).sum(axis=1)
    distances += MISMATCH * ((owed(states) > 0) != (owed(state) > 0))
    distances += (tree.actions[:, -1] == ILLEGAL) != (betting.raise_ranges(state)[1] == ILLEGAL)
    return int(distances.argmin())
