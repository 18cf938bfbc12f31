"""Discounted CFR (Brown and Sandholm, AAAI 2019) on a turn or a river, with alternating updates."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import RIVER
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import STREET, Betting
from sparring.holdem.solver.cfr import (
    AVERAGE,
    BEST_RESPONSE,
    LEARN,
    Pass,
    Tables,
    add_river,
    ascend,
    deal_river,
    descend,
)
from sparring.holdem.solver.terminals import NO_HOLE, new_scratch, rank_holes
from sparring.holdem.solver.tree import BetSizes, StreetTree, grow_street
from sparring.kernels.arrays import Array, Floats, Ints, aligned_zeros

ALPHA, NEGATIVE_DISCOUNT, GAMMA = 1.5, 0.5, 3
TREMBLE = 1e-6  # of a hole's reach at the root
RIVERS, RIVERS_A_DEAL = 48, 44  # the second with both holes known
BYTES_A_CELL = 8  # a regret and a sum


class Subgame(NamedTuple):
    """The betting from one state to the end of the hand."""

    trunk: StreetTree  # the rest of that state's street
    rivers: StreetTree | None  # on the turn: a root for each of the trunk's leaves

    def table_bytes(self, holes: int) -> int:
        later = (RIVERS + 1) * len(self.rivers.states) if self.rivers else 0
        return BYTES_A_CELL * holes * (2 * len(self.trunk.states) + later)


def grow_subgame(
    betting: Betting, state: Ints, sizes: BetSizes, later: BetSizes, dead: float = 0
) -> Subgame:
    """`later` are the river's sizes, if the state is on the turn."""
    street = int(state[0, STREET])
    trunk = grow_street(betting, state, street, sizes, dead)
    if street == RIVER:
        return Subgame(trunk, None)
    leaves = trunk.states[trunk.layout.leaves]
    return Subgame(trunk, grow_street(betting, leaves, RIVER, later, dead))


class _River(NamedTuple):
    tables: Tables
    columns: Ints  # of its holes, in the turn's arrays


class Solver:
    """Arrays that it takes or gives have a column for each of `HOLES`."""

    def __init__(self, subgame: Subgame, board: Array, ranges: Array, samples: int = 1) -> None:
        """With `samples` of 2 or 4, each iteration visits only one in so many rivers, in turn."""
        self.subgame, self.iterations = subgame, 0
        self.ranges = ranges * possible_holes(board)
        self.ranges /= self.ranges.sum(axis=1, keepdims=True)
        self._samples, self._scratch = samples, new_scratch()
        holes = np.flatnonzero(self.ranges.any(axis=0))
        self._trunk = _new_tables(subgame.trunk, holes, board)
        self._work = aligned_zeros(self._trunk.sums.shape, np.float32)
        self._rivers: dict[int, _River] = {}
        if subgame.rivers:
            columns = np.zeros(NO_HOLE + 1, np.int32)
            columns[self._trunk.ranked.holes] = np.arange(self._work.shape[1])
            for card in np.setdiff1d(np.arange(52), board).tolist():
                tables = _new_tables(subgame.rivers, holes, np.append(board, card))
                self._rivers[card] = _River(tables, columns[tables.ranked.holes])
            shape = len(subgame.rivers.states) + 1, self._work.shape[1]
            self._river_work = aligned_zeros(shape, np.float32)

    def iterate(self) -> None:
        for seat in (0, 1):
            self.learn(seat, self.ranges[1 - seat])
        self.iterations += 1

    def learn(self, seat: int, reach: Array) -> Array:
        """Half of an iteration, against that range. Returns the seat's values at the root."""
        cycle, turn = divmod(self.iterations, self._samples)
        # Every sample has each rank about as often, and each suit too.
        cards = (card for card in self._rivers if (card // 4 + card) % self._samples == turn)
        positive, least = cycle**ALPHA / (cycle**ALPHA + 1), TREMBLE / self._work.shape[1]
        how = Pass(seat, LEARN, float((cycle + 1) ** GAMMA), positive, NEGATIVE_DISCOUNT, least)
        # The trunk too is discounted only once for each visit to all the rivers.
        on_trunk = how._replace(positive_discount=1.0, negative_discount=1.0) if turn else how
        self._walk(reach, on_trunk, how, cards, self._samples)
        return _by_hole(self._trunk, self._work[0])

    def values(self, seat: int, *, best: bool = False) -> Floats:
        """[N, holes], counterfactual, at the trunk's nodes: the seat plays its average strategy, or
        with `best` its best response, against the other's."""
        how = Pass(seat, BEST_RESPONSE if best else AVERAGE)
        self._walk(self.ranges[1 - seat], how, how, self._rivers, 1)
        return _by_hole(self._trunk, self._work[:-1])

    def river_values(self, seat: int, card: int) -> Floats:
        """As `values`, at the nodes of one river."""
        how = Pass(seat, AVERAGE)
        self._walk(self.ranges[1 - seat], how, how, [card], 1)
        return _by_hole(self._rivers[card].tables, self._river_work[:-1])

    def winnings(self, seat: int, *, best: bool = False) -> float:
        """In chips a hand."""
        mine, theirs = self.ranges[seat], self.ranges[1 - seat]
        return float(mine @ self.values(seat, best=best)[0] / (mine @ facing(theirs)))

    def exploitability(self) -> float:
        """What a best response wins, as the mean over the two seats."""
        return max((self.winnings(0, best=True) + self.winnings(1, best=True)) / 2, 0)

    def policy(self, node: int, river: int | None = None) -> Array:
        """[actions, holes], the average strategy at a node of the trunk or of that river."""
        tree = self.subgame.trunk if river is None else self.subgame.rivers
        assert tree
        tables = self._trunk if river is None else self._rivers[river].tables
        sums = _by_hole(tables, tables.sums[tree.children(node)]).astype(np.float64)
        sums += ~sums.any(axis=0)
        return np.asarray(sums / sums.sum(axis=0))

    def _walk(
        self, reach: Array, how: Pass, on_river: Pass, cards: Iterable[int], samples: int
    ) -> None:
        trunk, work = self.subgame.trunk.layout, self._work
        work[0] = np.append(reach, 0)[self._trunk.ranked.holes]
        descend(trunk, self._trunk, work, how)
        if self.subgame.rivers:
            layout, river_work = self.subgame.rivers.layout, self._river_work
            totals = np.zeros((len(trunk.leaves), work.shape[1]), np.float32)
            for tables, columns in map(self._rivers.__getitem__, cards):
                deal_river(trunk, work, columns, river_work, how.seat)
                descend(layout, tables, river_work, on_river)
                ascend(layout, tables, river_work, self._scratch, on_river)
                add_river(river_work, columns, totals)
            work[trunk.leaves] = totals * (samples / RIVERS_A_DEAL)
        ascend(trunk, self._trunk, work, self._scratch, how)


def _new_tables(tree: StreetTree, holes: Array, board: Array) -> Tables:
    ranked = rank_holes(holes, board)
    shape = len(tree.states) + 1, len(ranked.holes)
    return Tables(ranked, aligned_zeros(shape, np.float32), aligned_zeros(shape, np.float32))


def _by_hole(tables: Tables, rows: Floats) -> Floats:
    holes = tables.ranked.holes
    spread = np.zeros((*rows.shape[:-1], NO_HOLE + 1), np.float32)
    spread[..., holes] = rows[..., : len(holes)]
    return spread[..., :NO_HOLE]
