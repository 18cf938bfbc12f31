"""The betting from one state to the end of the hand, as arrays. It is the same for every card."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import RIVER
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    FOLDED,
    GOING,
    ILLEGAL,
    STATUS,
    STREET,
    Betting,
    owed,
    top,
)
from sparring.holdem.solver.payoffs import Payoffs, Pot, fold_payoffs, showdown_payoffs
from sparring.holdem.solver.sizes import Decisions, StreetSizes, choices
from sparring.holdem.solver.terminals import Terminals
from sparring.kernels.arrays import Array, Ints, concatenate, offsets
from sparring.kernels.lanes import LANES

MAX_NODES = 500_000  # on one street


class Layout(NamedTuple):
    """What the kernels need of N nodes. Row N is spare, for lanes that hold no terminal."""

    decisions: Ints  # parents before their children
    actors: Ints  # [N]
    firsts: Ints  # [N], of each node's children, which are adjacent
    counts: Ints  # [N]
    slots: Ints  # [N], how many actions the node's actor has at its earlier nodes
    sources: Ints  # [seat, N + 1]: the last node on the way where its opponent's reach changed
    leaves: Ints  # where the betting has ended, and a card is dealt
    folds: Terminals
    showdowns: Terminals


class StreetTree(NamedTuple):
    """The roots come first, one for each leaf of the street before, and then each level."""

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

    def line(self, node: int) -> "Line":
        """From its root."""
        parent = int(self.parents[node])
        return () if parent == node else (*self.line(parent), int(self.actions[node]))

    def action_counts(self) -> Array:
        """[seat], over all of its decisions."""
        return np.bincount(self.layout.actors, self.layout.counts, 2).astype(np.int64)


Subgame: TypeAlias = list[StreetTree]
"""The rest of a state's street, which is called the trunk, and then each later street."""

Line: TypeAlias = tuple[int, ...]
"""The actions since some state."""

Listed: TypeAlias = Mapping[Line, Sequence[int]]
"""A trunk that is given whole: the actions on offer at each decision."""


class _Level(NamedTuple):
    """The nodes that are so many actions into a street."""

    states: Ints
    actions: Array
    parents: Array
    sources: Array  # [nodes, seat]
    bets: Array  # so far on the street
    earlier: Array  # what each seat put in before the street
    is_donk: Array


_Offer: TypeAlias = Callable[[_Level], tuple[Array, Array]]
"""For each action on offer in a level, in order: the row that it is taken from, and the action."""


def grow_subgame(
    betting: Betting, state: Ints, sizes: Mapping[int, StreetSizes | Listed], pot: Pot
) -> Subgame:
    """`sizes` are by street, and the tree ends with the last that they have."""
    subgame, roots, is_donk = [], state, np.zeros(1, bool)
    for street in range(int(state[0, STREET]), max(sizes) + 1):
        offer: _Offer
        if isinstance(own := sizes[street], StreetSizes):
            offer = functools.partial(_actions, betting, street, own, pot.dead)
        else:
            offer = _ListedActions(own)
        nodes = _grow_street(betting, _roots(roots, is_donk), street, offer)
        tree = _arranged(betting, nodes, len(roots), street, pot)
        subgame.append(tree)
        roots = tree.states[tree.layout.leaves]
        last = tree.states[tree.parents[tree.layout.leaves]]
        is_donk = (last[:, ACTOR] == 0) & (owed(last) > 0)
    return subgame


def _roots(states: Ints, is_donk: Array) -> _Level:
    nodes = np.arange(len(states))
    return _Level(
        states=states,
        actions=np.full(len(states), ILLEGAL),
        parents=nodes,
        sources=np.stack([nodes, nodes], axis=1),
        bets=(owed(states) > 0).astype(np.intp),
        earlier=top(states) - owed(states),
        is_donk=is_donk,
    )


def _grow_street(betting: Betting, roots: _Level, street: int, offer: _Offer) -> _Level:
    levels, count = [roots], len(roots.states)
    while _is_open((level := levels[-1]).states, street).any():
        rows, actions = offer(level)
        if count + len(rows) > MAX_NODES:
            raise InputError(
                f"these sizes give over {MAX_NODES:,} betting sequences on one street; "
                "use fewer or larger raises, or a shorter stack"
            )
        born = np.arange(len(rows))
        sources = level.sources[rows]
        sources[born, 1 - level.states[rows, ACTOR]] = count + born
        children = _Level(
            states=betting.after(level.states[rows], actions),
            actions=actions,
            parents=count - len(level.states) + rows,
            sources=sources,
            bets=level.bets[rows] + (actions > CALL),
            earlier=level.earlier[rows],
            is_donk=np.zeros(len(rows), bool),
        )
        levels.append(children)
        count += len(rows)
    return concatenate(levels)


def _is_open(states: Ints, street: int) -> Array:
    return np.asarray((states[:, STATUS] == GOING) & (states[:, STREET] == street))


def _actions(
    betting: Betting, street: int, sizes: StreetSizes, dead: float, level: _Level
) -> tuple[Array, Array]:
    is_open = _is_open(level.states, street)
    kinds = np.stack([level.states[:, ACTOR], level.bets, level.is_donk], axis=1)
    found = []
    for seat, bets, is_donk in {*map(tuple, kinds[is_open].tolist())}:
        rows = np.flatnonzero(is_open & (kinds == (seat, bets, is_donk)).all(axis=1))
        decisions = Decisions(level.states[rows], level.earlier[rows], bets)
        offered = choices(betting, decisions, sizes.at(seat, bets, is_donk), dead)
        is_legal = offered != ILLEGAL
        found.append((rows.repeat(is_legal.sum(axis=1)), offered[is_legal]))
    rows, actions = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], actions[order]


class _ListedActions:
    """It must be asked about each level in turn."""

    def __init__(self, listed: Listed) -> None:
        self._listed = listed
        self._lines: list[Line] = [()]

    def __call__(self, _: _Level) -> tuple[Array, Array]:
        offered = [self._listed.get(line, ()) for line in self._lines]
        rows = np.arange(len(offered)).repeat([*map(len, offered)])
        actions = np.array([action for actions in offered for action in actions], np.int32)
        steps = zip(rows.tolist(), actions.tolist(), strict=True)
        self._lines = [(*self._lines[row], action) for row, action in steps]
        return rows, actions


def _arranged(betting: Betting, nodes: _Level, roots: int, street: int, pot: Pot) -> StreetTree:
    states, spare = nodes.states, len(nodes.states)
    actors = states[:, ACTOR]
    counts = np.bincount(nodes.parents[roots:], minlength=len(states))
    slots = [offsets(counts * (actors == seat))[:-1] for seat in (0, 1)]
    sources = _ints(np.vstack([nodes.sources, [spare, spare]]).T)
    folded = states[:, STATUS] == FOLDED
    closed = ~folded & (counts == 0)
    layout = Layout(
        decisions=_ints(np.flatnonzero(counts)),
        actors=_ints(actors),
        firsts=_ints(roots + offsets(counts)[:-1]),
        counts=_ints(counts),
        slots=_ints(np.choose(actors, slots)),
        sources=sources,
        leaves=_ints(np.flatnonzero(closed & (street < RIVER))),
        folds=_terminals(folded, sources, fold_payoffs(states, pot)),
        showdowns=_terminals(
            closed & (street == RIVER), sources, showdown_payoffs(betting, states, pot)
        ),
    )
    return StreetTree(states, _ints(nodes.actions), _ints(nodes.parents), layout)


def _terminals(chosen: Array, sources: Ints, payoffs: Payoffs) -> Terminals:
    real = np.flatnonzero(chosen)
    nodes = _ints(np.append(real, [len(chosen)] * (-len(real) % LANES)))
    padded = np.pad(payoffs, [(0, 0), (0, 0), (0, 1)]).astype(np.float32)
    return Terminals(nodes, sources.take(nodes, axis=1), *padded.take(nodes, axis=2))


def _ints(numbers: Array) -> Ints:
    return np.ascontiguousarray(numbers, np.int32)
