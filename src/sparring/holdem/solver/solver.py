"""Discounted CFR from a flop, a turn or a river, with alternating updates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import HOLES, SUITS
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.solver.cfr import AVERAGE, BEST_RESPONSE, Pass, ascend, descend
from sparring.holdem.solver.crew import Crew
from sparring.holdem.solver.dealing import close_leaves, enter, open_leaves
from sparring.holdem.solver.discounting import Scales, learning_pass, undiscounted
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.street import Locked, new_street
from sparring.holdem.solver.tree import Subgame
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.lanes import LANES

PINNED = 2.0**12  # what the tables hold for an action that a lock always takes


class Lock(NamedTuple):
    """A decision whose strategy is given."""

    dealt: tuple[int, ...]  # the cards since the spot began
    node: int
    chances: Array  # [actions, holes]; all 0 for a hole that is free


class Game(NamedTuple):
    """Arrays have a column for each of `HOLES`."""

    subgame: Subgame
    runouts: Runouts
    ranges: Array  # [seat, holes]
    locks: Sequence[Lock] = ()


class Solver:
    """Arrays that it takes or gives have a column for each of `HOLES`."""

    def __init__(self, game: Game, *, bits: int = 32, threads: int = 1, samples: int = 1) -> None:
        """With `samples` of 2 or 4, each iteration visits only one in so many of the next cards."""
        self.game, self.bits, self.iterations = game, bits, 0
        self.ranges = game.ranges * possible_holes(game.runouts.board)
        self.ranges /= self.ranges.sum(axis=1, keepdims=True)
        parts = enumerate(zip(game.subgame, game.runouts.streets, strict=True))
        self.streets = [new_street(*part, self._locked(depth), bits) for depth, part in parts]
        self.crew = Crew(self.streets, threads)
        # By seat, the totals at the trunk's leaves under the average strategy, if they are known.
        self.leaf_totals: dict[int, Floats] = {}
        self._samples = self._sampled(samples) if len(self.streets) > 1 else [[]]
        self._stack = float(self.streets[-1].layout.showdowns.at_stake.max())
        self._pins = [pin for lock in game.locks for pin in self._pins_of(lock)]

    def iterate(self) -> None:
        for seat in (0, 1):
            self.learn(seat, self.ranges[1 - seat])
        self.iterations += 1

    def learn(self, seat: int, reach: Array) -> Array:
        """Half of an iteration, against that range. Returns the seat's values at the root."""
        self.leaf_totals.clear()
        cycle, turn = divmod(self.iterations, len(self._samples))
        how = learning_pass(seat, cycle, Scales(float(self.ranges[1 - seat].max()), self._stack))
        # The trunk too is discounted only once for each visit to all the cards.
        on_trunk = undiscounted(how) if turn else how
        self._descend([0], reach, on_trunk)
        if batches := self._samples[turn]:
            trunk = self.crew.desks[0]
            trunk.totals[:] = len(self._samples) * self.crew.walk(1, batches, trunk.reach, how)
        return self._ascend([0], on_trunk, [0]).ravel()

    def values(
        self, seat: int, nodes: Sequence[int], dealt: Sequence[int] = (), *, best: bool = False
    ) -> Floats:
        """[nodes, holes], counterfactual, on the street of the cards dealt. The seat plays its
        average strategy, or with `best` its best response, against the other's."""
        how = Pass(seat, BEST_RESPONSE if best else AVERAGE)
        runout = self.game.runouts.find(dealt)
        self._descend(runout.boards, self.ranges[1 - seat], how)
        if len(runout.boards) < len(self.streets):
            self.crew.desks[len(dealt)].totals[:] = self._later_totals(runout.boards, how)
        return self._ascend(runout.boards, how, nodes)[:, runout.holes]

    def winnings(self, seat: int, *, best: bool = False) -> float:
        """In chips a hand."""
        mine, theirs = self.ranges[seat], self.ranges[1 - seat]
        return float(mine @ self.values(seat, [0], best=best)[0] / (mine @ facing(theirs)))

    def exploitability(self) -> float:
        """What a best response gains, as the mean over the two seats. It keeps to the locks."""
        gains = sum(self.winnings(seat, best=True) for seat in (0, 1))
        if self.streets[-1].layout.showdowns.sure.any():  # with rake, the two do not add up to 0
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

    def _descend(self, boards: Sequence[int], reach: Array, how: Pass) -> None:
        """Through those boards, one for each street from the trunk's."""
        for cells, pinned, is_locked in self._pins:
            np.copyto(cells, pinned, where=is_locked)
        desks = self.crew.desks
        for depth, board in enumerate(boards):
            street, desk = self.streets[depth], desks[depth]
            if depth:
                enter(street, board, desk, desks[depth - 1].reach, how)
            else:
                holes = street.deals.boards.holes(board, 1 - how.seat)
                desk.work[0] = 0
                desk.work[0, : len(holes)] = reach[holes]
                descend(street, board, desk.work, how)
            if depth + 1 < len(self.streets):
                open_leaves(street, board, desk, how.seat)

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

    def _ascend(self, boards: Sequence[int], how: Pass, nodes: Sequence[int]) -> Floats:
        """On the last of those boards."""
        depth, board = len(boards) - 1, boards[-1]
        street, desk = self.streets[depth], self.crew.desks[depth]
        if depth + 1 < len(self.streets):
            close_leaves(street, board, desk, how.seat)
        ascend(street, board, desk.work, desk.scratch, how)
        holes = street.deals.boards.holes(board, how.seat)
        values = np.zeros((len(nodes), len(HOLES)), np.float32)
        values[:, holes] = desk.work[nodes, : len(holes)]
        return values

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
