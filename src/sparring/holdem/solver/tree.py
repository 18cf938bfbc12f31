"""One street's betting from given states, as arrays. The roots come first, and then each level."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import RIVER
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    FOLD,
    FOLDED,
    GOING,
    ILLEGAL,
    STATUS,
    STREET,
    Betting,
    forfeits,
    owed,
    top,
)
from sparring.holdem.solver.terminals import Terminals
from sparring.kernels.arrays import Array, Ints
from sparring.kernels.lanes import LANES

MAX_NODES = 500_000  # on one street


class BetSizes(NamedTuple):
    """In pots, from the smallest up."""

    levels: Sequence[Sequence[float]]  # for a street's first bet, its raise...; the last repeats
    all_in: float = math.inf  # a larger all-in is left out
    multiples: Sequence[float] = ()  # further raises, to so many times the street's last bet


class Layout(NamedTuple):
    """What the kernels need of N nodes. Row N is spare, for lanes that hold no terminal."""

    decisions: Ints  # parents before their children
    actors: Ints  # [N]
    firsts: Ints  # [N], of each node's children, which are adjacent
    counts: Ints  # [N]
    sources: Ints  # [seat, N + 1]: the last node on the way where its opponent's reach changed
    leaves: Ints  # where the turn's betting has ended, and a river is dealt
    folds: Terminals
    showdowns: Terminals


class StreetTree(NamedTuple):
    states: Ints  # [N, STATE_SIZE]
    actions: Ints  # [N], that led to each node
    parents: Ints  # [N]; a root is its own
    layout: Layout

    def children(self, node: int) -> slice:
        first = int(self.layout.firsts[node])
        return slice(first, first + int(self.layout.counts[node]))

    def child(self, node: int, action: int) -> int | None:
        children = self.children(node)
        found = np.flatnonzero(self.actions[children] == action)
        return children.start + int(found[0]) if len(found) else None


def grow_street(
    betting: Betting, roots: Ints, street: int, sizes: BetSizes, dead: float = 0
) -> StreetTree:
    """`dead` is chips in the pot that neither state's seat has put in."""
    states, bets = roots, (owed(roots) > 0).astype(np.intp)
    earlier = top(roots) - owed(roots)  # what each seat put in before this street's bets
    count = len(roots)
    nodes: Array = np.arange(count)
    levels: list[tuple[Array, ...]] = [
        (states, np.full(count, ILLEGAL), nodes, np.stack([nodes, nodes], axis=1))
    ]
    while (open_ := np.flatnonzero(_is_open(states, street))).size:
        choices = _choices(betting, states[open_], bets[open_], earlier[open_], sizes, dead)
        rows, columns = np.nonzero(choices != ILLEGAL)
        actions, rows = choices[rows, columns], open_[rows]
        if (count := count + len(rows)) > MAX_NODES:
            raise InputError(
                f"these sizes give over {MAX_NODES:,} betting sequences on one street; "
                "use fewer or larger raises, or a shorter stack"
            )
        parents, nodes = nodes[rows], np.arange(count - len(rows), count)
        sources = levels[-1][3][rows]
        sources[np.arange(len(rows)), 1 - states[rows, ACTOR]] = nodes
        states, bets = betting.after(states[rows], actions), bets[rows] + (actions > CALL)
        earlier = earlier[rows]
        levels.append((states, actions, parents, sources))
    states, actions, parents, sources = (
        np.concatenate(column).astype(np.int32) for column in zip(*levels, strict=True)
    )
    counts = np.bincount(parents[len(roots) :], minlength=count).astype(np.int32)
    firsts = (len(roots) + counts.cumsum() - counts).astype(np.int32)
    sources = np.vstack([sources, [count, count]]).T.astype(np.int32, order="C")
    folded = states[:, STATUS] == FOLDED
    closed, lost = ~folded & (counts == 0), forfeits(states) + np.sign(forfeits(states)) * dead / 2
    layout = Layout(
        np.flatnonzero(counts).astype(np.int32),
        states[:, ACTOR].copy(),
        firsts,
        counts,
        sources,
        np.flatnonzero(closed & (street < RIVER)).astype(np.int32),
        _terminals(folded, sources, np.stack([lost, -lost])),
        _terminals(closed & (street == RIVER), sources, betting.stakes(states) + dead / 2),
    )
    return StreetTree(states, actions, parents, layout)


def _is_open(states: Ints, street: int) -> Array:
    return np.asarray((states[:, STATUS] == GOING) & (states[:, STREET] == street))


def _choices(
    betting: Betting, states: Ints, bets: Array, earlier: Array, sizes: BetSizes, dead: float
) -> Ints:
    """Fold, call, each size and all-in, with `ILLEGAL` for those that are not on offer."""
    table = np.zeros((len(sizes.levels), max(map(len, sizes.levels))))
    for row, level in zip(table, sizes.levels, strict=True):
        row[: len(level)] = level
    shares, stack = table[np.minimum(bets, len(table) - 1)], betting.effective_stack
    least, most = (bound[:, None] for bound in betting.raise_ranges(states))
    called = top(states)[:, None]
    raises = np.maximum(np.rint(called + (2 * called + dead) * shares), least) * (shares > 0)
    if sizes.multiples:
        faced = called - earlier[:, None]
        multiplied = np.maximum(np.rint(earlier[:, None] + faced * sizes.multiples), least)
        raises = np.sort(np.hstack([raises, multiplied * (faced > 0)]))
    is_new = np.diff(raises, prepend=0) > 0
    is_near = stack - called <= sizes.all_in * (2 * called + dead)
    columns = [
        np.where(owed(states)[:, None] > 0, FOLD, ILLEGAL),
        np.full_like(called, CALL),
        np.where(is_new & (raises < stack) & (most != ILLEGAL), raises, ILLEGAL),
        np.where(is_near | (raises >= stack).any(axis=1, keepdims=True), most, ILLEGAL),
    ]
    return np.hstack(columns).astype(np.int32)


def _terminals(chosen: Array, sources: Ints, payoffs: Array) -> Terminals:
    real = np.flatnonzero(chosen)
    nodes = np.append(real, [len(chosen)] * (-len(real) % LANES)).astype(np.int32)
    padded = np.zeros((2, len(chosen) + 1), np.float32)
    padded[:, :-1] = payoffs
    return Terminals(nodes, sources.take(nodes, axis=1), padded.take(nodes, axis=1))
