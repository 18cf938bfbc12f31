"""Discounted CFR from a flop, a turn or a river, with alternating updates."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sparring.holdem.cards.deck import HOLES, SUITS
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import top
from sparring.holdem.solver.cfr import AVERAGE, BEST_RESPONSE, LEARN, Pass, ascend, descend
from sparring.holdem.solver.crew import Crew
from sparring.holdem.solver.dealing import close_leaves, enter, open_leaves
from sparring.holdem.solver.discounting import Scales, learning_pass, undiscounted
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.street import Locked, new_street
from sparring.holdem.solver.suits import Twins
from sparring.holdem.solver.tree import Subgame
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.dispatch import with_fixed_types
from sparring.kernels.lanes import LANES

PINNED = 2.0**12  # what the tables hold for an action that a lock always takes


class Lock(NamedTuple):
    """A decision whose strategy is given."""

    dealt: tuple[int, ...]  # the cards since the spot began
    node: int
    chances: Array  # [actions, holes]; all 0 for a hole that is free


class LeafValues(Protocol):
    def __call__(self, seat: int, reach: Floats, iteration: int | None) -> Floats:
        """The seat's counterfactual values [leaves, holes], from both seats' reach there. In an
        iteration they may be a sample's, and otherwise they are the best that it has."""


class Game(NamedTuple):
    """Arrays have a column for each of `HOLES`."""

    subgame: Subgame
    runouts: Runouts
    ranges: Array  # [seat, holes]
    locks: Sequence[Lock] = ()
    leaf_values: LeafValues | None = None  # in place of the streets after the trunk


class Solver:
    """Arrays that it takes or gives have a column for each of `HOLES`."""

    def __init__(self, game: Game, *, bits: int = 32, threads: int = 1, samples: int = 1) -> None:
        """With `samples`, each iteration visits only one in so many of the next cards.
        So many count as one for the discounts, which also steadies sampled leaf values."""
        self.game, self.bits, self.iterations = game, bits, 0
        self.ranges = game.ranges * possible_holes(game.runouts.board)
        self.ranges /= self.ranges.sum(axis=1, keepdims=True)
        self._deals = self.ranges[0] @ facing(self.ranges[1])  # the share with no clash of cards
        parts = enumerate(zip(game.subgame, game.runouts.streets, strict=True))
        self.streets = [new_street(*part, self._locked(depth), bits) for depth, part in parts]
        self.crew = Crew(self.streets, threads)
        self._descend_street = with_fixed_types(descend)
        self._ascend_street = with_fixed_types(ascend)
        # By seat, the totals at the trunk's leaves under the average strategy, if they are known.
        self.leaf_totals: dict[int, Floats] = {}
        self._samples = self._sampled(samples) if len(self.streets) > 1 else [[]] * samples
        stack = float(top(game.subgame[-1].states).max())
        self._scales = [Scales(float(weights.max()), stack) for weights in self.ranges]
        self._holes = [self.streets[0].deals.boards.holes(0, seat) for seat in (0, 1)]
        self._range_reach = [self._in_columns(seat, self.ranges[seat]) for seat in (0, 1)]
        self._learning_reach = [*self._range_reach]  # or what `learn` was last given
        self._pins = [pin for lock in game.locks for pin in self._pins_of(lock)]
        self._pin()

    def iterate(self) -> None:
        for seat in (0, 1):
            self._learn(seat)
        self.iterations += 1

    def learn(self, seat: int, reach: Array) -> Array:
        """Half of an iteration, against that range. Returns the seat's values at the root."""
        self._learning_reach[1 - seat] = self._in_columns(1 - seat, reach)
        self._learn(seat)
        return self._by_hole([0], seat, [0]).ravel()

    def values(
        self, seat: int, nodes: Sequence[int], dealt: Sequence[int] = (), *, best: bool = False
    ) -> Floats:
        """[nodes, holes], counterfactual, on the street of the cards dealt. The seat plays its
        average strategy, or with `best` its best response, against the other's."""
        how = Pass(seat, BEST_RESPONSE if best else AVERAGE)
        runout = self.game.runouts.find(dealt)
        self._descend(runout.boards, self._range_reach, how)
        if len(runout.boards) < len(self.streets):
            self.crew.desks[len(dealt)].totals[:] = self._later_totals(runout.boards, how)
        self._ascend(runout.boards, how)
        return self._by_hole(runout.boards, seat, nodes)[:, runout.holes]

    def winnings(self, seat: int, *, best: bool = False) -> float:
        """In chips a hand."""
        return float(self.ranges[seat] @ self.values(seat, [0], best=best)[0] / self._deals)

    def exploitability(self) -> float:
        """What a best response gains, as the mean over the two seats. It keeps to the locks."""
        gains = sum(self.winnings(seat, best=True) for seat in (0, 1))
        is_raked = self.streets[-1].layout.showdowns.sure.any()
        if is_raked or self.game.leaf_values:  # the two seats' winnings may not add up to 0
            gains -= self.winnings(0) + self.winnings(1)
        return max(gains / 2, 0)

    def policy(self, node: int, dealt: Sequence[int] = ()) -> Array:
        """[actions, holes], the average strategy at a node on the street of the cards dealt."""
        runout, street = self.game.runouts.find(dealt), self.streets[len(dealt)]
        holes = street.deals.boards.holes(runout.boards[-1], street.layout.actors[node])
        cells = street.cells(street.sums, runout.boards[-1], node)
        sums = np.zeros((cells.shape[1], len(HOLES)))
        sums[:, holes] = cells.swapaxes(0, 1).reshape(len(sums), -1)[:, : len(holes)]
        sums += ~sums.any(axis=0)
        return np.asarray((sums / sums.sum(axis=0))[:, runout.holes])

    def _learn(self, seat: int) -> None:
        self.leaf_totals.clear()
        cycle, turn = divmod(self.iterations, len(self._samples))
        how = learning_pass(seat, cycle, self._scales[1 - seat])
        # The trunk too is discounted only once for each visit to all the cards.
        on_trunk = undiscounted(how) if turn else how
        self._descend([0], self._learning_reach, on_trunk)
        if batches := self._samples[turn]:
            trunk = self.crew.desks[0]
            trunk.totals[:] = len(self._samples) * self.crew.walk(1, batches, trunk.reach, how)
        self._ascend([0], on_trunk)

    def _pin(self) -> None:
        for cells, pinned, is_locked in self._pins:
            np.copyto(cells, pinned, where=is_locked)

    def _descend(self, boards: Sequence[int], root_reach: Sequence[Floats], how: Pass) -> None:
        """Through those boards, one for each street from the trunk's."""
        self._pin()
        if self.game.leaf_values:
            self._descend_to_values(self.game.leaf_values, root_reach, how)
            return
        desks = self.crew.desks
        for depth, board in enumerate(boards):
            if depth:
                enter(self.streets[depth], board, desks[depth], desks[depth - 1].reach, how)
            else:
                self._descend_trunk(root_reach, how)
            if depth + 1 < len(self.streets):
                open_leaves(self.streets[depth], board, desks[depth], how.seat)

    def _descend_trunk(self, root_reach: Sequence[Floats], how: Pass) -> None:
        work = self.crew.desks[0].work
        work[0] = root_reach[1 - how.seat]
        self._descend_street(self.streets[0], 0, work, how)

    def _descend_to_values(
        self, leaf_values: LeafValues, root_reach: Sequence[Floats], how: Pass
    ) -> None:
        """Through a trunk that has no later streets, whose leaves then get their values."""
        layout, work = self.streets[0].layout, self.crew.desks[0].work
        reach = np.zeros((2, len(layout.leaves), len(HOLES)), np.float32)
        for_own_reach = Pass(1 - how.seat, how.mode, least_reach=how.least_reach)
        for each in (for_own_reach, how):
            self._descend_trunk(root_reach, each)
            holes = self._holes[1 - each.seat]
            sources = layout.sources[each.seat, layout.leaves]
            reach[1 - each.seat][:, holes] = work[sources, : len(holes)]
        values = leaf_values(how.seat, reach, self.iterations if how.mode == LEARN else None)
        if self.streets[0].deals.has_twins[0]:
            values = self._twins.shared(values)
        work[layout.leaves] = self._in_columns(how.seat, values)

    @functools.cached_property
    def _twins(self) -> Twins:
        return Twins(self.game.runouts.alike)

    def _later_totals(self, boards: Sequence[int], how: Pass) -> Floats:
        depth = len(boards) - 1
        is_kept = depth == 0 and how.mode == AVERAGE
        if is_kept and how.seat in self.leaf_totals:
            return self.leaf_totals[how.seat]
        first, stop = self.streets[depth].deals.children[boards[-1] : boards[-1] + 2]
        batches = self.crew.batches(depth + 1, np.arange(first, stop))
        totals = self.crew.walk(depth + 1, batches, self.crew.desks[depth].reach, how)
        if is_kept:
            self.leaf_totals[how.seat] = totals
        return totals

    def _ascend(self, boards: Sequence[int], how: Pass) -> None:
        """On the last of those boards."""
        depth, board = len(boards) - 1, boards[-1]
        street, desk = self.streets[depth], self.crew.desks[depth]
        if depth + 1 < len(self.streets):
            close_leaves(street, board, desk, how.seat)
        self._ascend_street(street, board, desk.work, desk.scratch, how)

    def _by_hole(self, boards: Sequence[int], seat: int, nodes: Sequence[int]) -> Floats:
        """The values there, after the ascent."""
        depth = len(boards) - 1
        holes = self.streets[depth].deals.boards.holes(boards[-1], seat)
        values = np.zeros((len(nodes), len(HOLES)), np.float32)
        values[:, holes] = self.crew.desks[depth].work[nodes, : len(holes)]
        return values

    def _in_columns(self, seat: int, by_hole: Array) -> Floats:
        """[..., W], as the trunk orders the seat's holes."""
        holes, width = self._holes[seat], self.crew.desks[0].work.shape[1]
        columns = np.zeros((*by_hole.shape[:-1], width), np.float32)
        columns[..., : len(holes)] = by_hole[..., holes]
        return columns

    def _sampled(self, samples: int) -> list[list[Array]]:
        """Each sample has each rank about as often, and each suit too."""
        cards = self.game.runouts.last_cards(1)
        turns = (cards // len(SUITS) + cards) % samples
        return [self.crew.batches(1, np.flatnonzero(turns == turn)) for turn in range(samples)]

    def _columns(self, lock: Lock) -> tuple[int, Floats]:
        """Its board, and its chances [actions, W] in that board's order."""
        depth, board = len(lock.dealt), self.game.runouts.find(lock.dealt).boards[-1]
        boards = self.game.runouts.streets[depth].boards
        holes = boards.holes(board, self.game.subgame[depth].layout.actors[lock.node])
        chances = np.zeros((len(lock.chances), boards.copies.shape[2]), np.float32)
        chances[:, : len(holes)] = lock.chances[:, holes]
        return board, chances

    def _locked(self, depth: int) -> Locked:
        locks = [lock for lock in self.game.locks if len(lock.dealt) == depth]
        boards, nodes = np.zeros((2, len(locks)), np.int32)
        masks = np.zeros((len(locks), self.game.runouts.streets[depth].twins.shape[2]), np.float32)
        for row, lock in enumerate(locks):
            boards[row], chances = self._columns(lock)
            nodes[row], masks[row] = lock.node, chances.any(axis=0)
        return Locked(boards, nodes, masks)

    def _pins_of(self, lock: Lock) -> list[tuple[Array, Array, Array]]:
        """A lock is kept by writing its chances over both tables before each pass."""
        street, (board, chances) = self.streets[len(lock.dealt)], self._columns(lock)
        views = [street.cells(table, board, lock.node) for table in (street.regrets, street.sums)]
        blocks = chances.reshape(len(chances), -1, LANES).swapaxes(0, 1)[: len(views[0])]
        is_locked = np.asarray(blocks.any(axis=1, keepdims=True))
        return [(cells, PINNED * blocks, is_locked) for cells in views]
