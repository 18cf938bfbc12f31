"""The sparse network's two table look-ups, and their gradients."""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import rare_kernel
from sparring.kernels.lanes import lane_sum, loader, spreader, store

POLICY_WIDTH = VALUE_WIDTH = 32
LEAK = 0.01
STRIP = 64  # units that are summed at once, in registers

load_strip, spread_strip = loader(STRIP), spreader(STRIP)
load_query, spread_query = loader(POLICY_WIDTH), spreader(POLICY_WIDTH)


@rare_kernel
def sum_rows(table: Array, bounds: Array, active: Array, out: Array) -> None:
    """out[i] is the sum of the table's rows that position i names."""
    width = table.shape[1]
    for position in range(len(out)):
        rows = active[bounds[position] : bounds[position + 1]]
        for unit in range(0, width - STRIP + 1, STRIP):
            total = spread_strip(0)
            for row in rows:
                total += load_strip(table, row, unit)
            store(out, position, unit, total)
        for unit in range(width - width % STRIP, width):
            level = np.float32(0)
            for row in rows:
                level += table[row, unit]
            out[position, unit] = level


@rare_kernel
def sum_rows_gradient(gradient: Array, bounds: Array, active: Array, table_gradient: Array) -> None:
    width = gradient.shape[1]
    for position in range(len(gradient)):
        rows = active[bounds[position] : bounds[position + 1]]
        for unit in range(0, width - STRIP + 1, STRIP):
            slopes = load_strip(gradient, position, unit)
            for row in rows:
                store(table_gradient, row, unit, load_strip(table_gradient, row, unit) + slopes)
        for row in rows:
            for unit in range(width - width % STRIP, width):
                table_gradient[row, unit] += gradient[position, unit]


@rare_kernel
def score_moves(table: Array, queries: Array, counts: Array, moves: Array, out: Array) -> None:
    """A move's logit is its position's query dotted with the sum of the move's four rows."""
    start = 0
    for position, count in enumerate(counts):
        query = load_query(queries, position, 0)
        for move in range(start, start + count):
            total = load_query(table, moves[move, 0], 0)
            for feature in range(1, 4):
                total += load_query(table, moves[move, feature], 0)
            out[move] = lane_sum(query * total)
        start += count


@rare_kernel
def score_moves_gradient(
    inputs: tuple[Array, Array, Array, Array],
    gradient: Array,
    table_gradient: Array,
    query_gradient: Array,
) -> None:
    """Adds to the table's gradient, and sets the queries'."""
    table, queries, counts, moves = inputs
    start = 0
    for position, count in enumerate(counts):
        query, back = load_query(queries, position, 0), spread_query(0)
        for move in range(start, start + count):
            slope = spread_query(gradient[move])
            for feature in range(4):
                row = moves[move, feature]
                back += slope * load_query(table, row, 0)
                store(table_gradient, row, 0, load_query(table_gradient, row, 0) + slope * query)
        store(query_gradient, position, 0, back)
        start += count
