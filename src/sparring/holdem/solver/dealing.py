"""A pass from one street's leaves through the cards that follow, and back.

Each board has its own order of holes. So between two streets, reach and values are held turned
over, with a row for each hole and a column for each leaf: to reorder rows costs little.
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.solver.cfr import Pass, ascend, descend
from sparring.holdem.solver.street import Street
from sparring.holdem.solver.terminals import Scratch, new_scratch, write_values
from sparring.kernels.arrays import Array, Floats, Ints, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, load, spread, store, transpose


class Desk(NamedTuple):
    """What one thread writes on one street. The spare row pads its R roots and L leaves."""

    work: Floats  # [N + 1, W]
    scratch: Scratch
    roots: Ints  # [R]
    leaves: Ints  # [L]
    sources: Ints  # [seat, L], the rows that hold the leaves' reach
    reach: Floats  # [W + 1, L], at the leaves
    totals: Floats  # [W + 1, L], the leaves' values, summed over cards and over twins


def new_desk(street: Street) -> Desk:
    layout, width = street.layout, street.deals.twins.shape[2]
    spare = len(layout.actors)

    def padded(rows: Array) -> Ints:
        return np.pad(rows, (0, -len(rows) % LANES), constant_values=spare).astype(np.int32)

    roots, leaves = padded(np.arange(spare - layout.counts.sum())), padded(layout.leaves)
    work = aligned_zeros((spare + 1, width), np.float32)
    reach, totals = (aligned_zeros((width + 1, len(leaves)), np.float32) for _ in range(2))
    sources = layout.sources.take(leaves, axis=1)
    return Desk(work, new_scratch(width), roots, leaves, sources, reach, totals)


@rare_kernel
def walk_rivers(
    rivers: Street, boards: Array, desk: Desk, reach: Floats, totals: Floats, how: Pass
) -> None:
    """From the `reach` at the turn's leaves, adds those boards' values to their `totals`."""
    for board in boards:
        enter(rivers, board, desk, reach, how)
        leave(rivers, board, desk, totals, how)


@rare_kernel
def walk_turns(
    streets: tuple[Street, Street],
    boards: Array,
    desks: tuple[Desk, Desk],
    reach: Floats,
    totals: Floats,
    how: Pass,
) -> None:
    """The same from the flop's leaves, with each turn's rivers."""
    (turns, rivers), (desk, river_desk) = streets, desks
    for board in boards:
        enter(turns, board, desk, reach, how)
        open_leaves(turns, board, desk, how.seat)
        for river in range(turns.deals.children[board], turns.deals.children[board + 1]):
            enter(rivers, river, river_desk, desk.reach, how)
            leave(rivers, river, river_desk, desk.totals, how)
        close_leaves(turns, board, desk, how.seat)
        leave(turns, board, desk, totals, how)


@rare_kernel
def enter(street: Street, board: int, desk: Desk, reach: Floats, how: Pass) -> None:
    """Descends from the reach at the leaves of the street before."""
    opponent = 1 - how.seat
    parents = street.deals.parents[board, opponent]
    for root in range(0, len(desk.roots), LANES):
        for hole in range(0, street.deals.boards.counts[board, opponent], LANES):
            transpose(reach, parents[hole:], root, desk.work, desk.roots[root:], hole)
    descend(street, board, desk.work, how)


@rare_kernel
def leave(street: Street, board: int, desk: Desk, totals: Floats, how: Pass) -> None:
    """Ascends, and adds the roots' values to the totals of the street before."""
    ascend(street, board, desk.work, desk.scratch, how)
    holes, values = street.deals.boards.counts[board, how.seat], desk.scratch.values
    parents, chance = street.deals.parents[board, how.seat], spread(street.deals.chances[board])
    for root in range(0, len(desk.roots), LANES):
        for hole in range(0, holes, LANES):
            transpose(desk.work, desk.roots[root:], hole, values, desk.scratch.rows[hole:], 0)
        for hole in range(holes):
            total = load(totals, parents[hole], root) + chance * load(values, hole, 0)
            store(totals, parents[hole], root, total)


@rare_kernel
def open_leaves(street: Street, board: int, desk: Desk, seat: int) -> None:
    """After the descent: sets out the leaves' reach, and clears their totals."""
    for leaf in range(0, len(desk.leaves), LANES):
        sources = desk.sources[seat][leaf:]
        for hole in range(0, street.deals.boards.counts[board, 1 - seat], LANES):
            transpose(desk.work, sources, hole, desk.reach, desk.scratch.rows[hole:], leaf)
    _clear(desk.totals)


@rare_kernel
def close_leaves(street: Street, board: int, desk: Desk, seat: int) -> None:
    """Before the ascent: shares each total among its twins, as the leaves' values."""
    holes, values = street.deals.boards.counts[board, seat], desk.scratch.values
    twins, counts = street.deals.twins[board, seat], street.deals.twin_counts[board, seat]
    for leaf in range(0, len(desk.leaves), LANES):
        for hole in range(holes):
            twin = twins[hole]
            store(values, hole, 0, load(desk.totals, twin, leaf) / spread(counts[twin]))
        write_values(desk.scratch, holes, desk.work, desk.leaves[leaf:])


@kernel
def _clear(totals: Floats) -> None:
    for hole in range(len(totals)):
        for leaf in range(0, totals.shape[1], LANES):
            store(totals, hole, leaf, spread(0))
