"""One street's betting on each of its boards, with the regrets and the average strategy there."""

from typing import NamedTuple

import numpy as np

from sparring.holdem.solver.runouts import Deals
from sparring.holdem.solver.tree import Layout, StreetTree
from sparring.kernels.arrays import Array, Floats, Ints, aligned_zeros, offsets
from sparring.kernels.lanes import HALVES, LANES

CELL_TYPES = {32: np.float32, 16: HALVES}  # by their bits


class Locked(NamedTuple):
    """L decisions at which some holes have no choice."""

    boards: Ints  # [L]
    nodes: Ints  # [L]
    masks: Floats  # [L, W], 1 for such a hole


class Street(NamedTuple):
    """The tables hold only the holes of the seat that acts, eight to a row. The rows go by board,
    seat, node, block of eight holes and action, which is the order in which they are used."""

    layout: Layout
    deals: Deals
    locked: Locked
    starts: Array  # [2 * B + 1], the first row of each board's two seats
    regrets: Array
    sums: Array  # the average strategy, before it is normalised

    def rows(self, first: int, stop: int) -> slice:
        """Of some adjacent boards."""
        return slice(int(self.starts[2 * first]), int(self.starts[2 * stop]))

    def cells(self, table: Array, board: int, node: int) -> Array:
        """A view [blocks, actions, LANES] of one decision."""
        seat, count = int(self.layout.actors[node]), int(self.layout.counts[node])
        blocks = int(block_counts(self.deals.boards.counts[board, seat]))
        first = self.starts[2 * board + seat] + blocks * int(self.layout.slots[node])
        return as_numbers(table[first : first + blocks * count]).reshape(blocks, count, LANES)


def block_counts(holes: Array) -> Array:
    return np.asarray(np.ceil(holes / LANES), np.int64)


def table_starts(tree: StreetTree, deals: Deals) -> Array:
    return offsets((block_counts(deals.boards.counts) * tree.action_counts()).ravel())


def new_street(tree: StreetTree, deals: Deals, locked: Locked, bits: int) -> Street:
    starts = table_starts(tree, deals)
    regrets, sums = (aligned_zeros((int(starts[-1]), LANES), CELL_TYPES[bits]) for _ in range(2))
    return Street(tree.layout, deals, locked, starts, regrets, sums)


def as_numbers(table: Array) -> Array:
    """A view that NumPy can compute with."""
    return table.view(f"f{table.itemsize}")
