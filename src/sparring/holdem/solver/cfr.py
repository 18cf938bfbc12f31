"""One seat's pass over a street, for all of its holes at once.

Each array has a row for each node and a column for each hole. A row of `work` holds the opponent's
reach on the way down, and the seat's counterfactual values on the way up. A row of regrets or of
sums is for the action that leads to that node.
"""

from typing import NamedTuple

from sparring.holdem.solver.terminals import RankedHoles, Scratch, score_folds, score_showdowns
from sparring.holdem.solver.tree import Layout
from sparring.kernels.arrays import Floats, Ints
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, if_above, load, spread, store

LEARN, AVERAGE, BEST_RESPONSE = range(3)
NEGLIGIBLE = 1e-30


class Pass(NamedTuple):
    """LEARN plays by the regrets and updates both tables. The other modes play by the sums."""

    seat: int
    mode: int
    weight: float = 0.0  # of this iteration, in the average strategy
    positive_discount: float = 1.0
    negative_discount: float = 1.0
    least_reach: float = 0.0  # the opponent trembles so much, so that no node goes untrained


class Tables(NamedTuple):
    """Of one street on one board."""

    ranked: RankedHoles
    regrets: Floats
    sums: Floats  # the average strategy, before it is normalised


@rare_kernel
def descend(layout: Layout, tables: Tables, work: Floats, how: Pass) -> None:
    """From the opponent's reach at the roots."""
    table = tables.regrets if how.mode == LEARN else tables.sums
    zero, weight, tremble = spread(0), spread(how.weight), spread(how.least_reach)
    for node in layout.decisions:
        if layout.actors[node] == how.seat:
            continue
        first, count = layout.firsts[node], layout.counts[node]
        source = layout.sources[how.seat, node]
        for column in range(0, len(tables.ranked.holes), LANES):
            total = zero
            for child in range(first, first + count):
                total += _positive(load(table, child, column))
            even, reach = _is_empty(total), load(work, source, column)
            scale = reach / (total + even * spread(count))
            least = if_above(reach, tremble, tremble, reach)
            for child in range(first, first + count):
                share = scale * (_positive(load(table, child, column)) + even)
                store(work, child, column, if_above(share, least, share, least))
                if how.mode == LEARN:
                    summed = load(tables.sums, child, column) + weight * share
                    store(tables.sums, child, column, summed)


@rare_kernel
def ascend(layout: Layout, tables: Tables, work: Floats, scratch: Scratch, how: Pass) -> None:
    """After `descend`, and once any leaves have their values."""
    score_folds(layout.folds, tables.ranked, work, scratch, how.seat)
    score_showdowns(layout.showdowns, tables.ranked, work, scratch, how.seat)
    table, width = tables.regrets if how.mode == LEARN else tables.sums, len(tables.ranked.holes)
    for node in layout.decisions[::-1]:
        first, count = layout.firsts[node], layout.counts[node]
        if layout.actors[node] != how.seat:
            for column in range(0, width, LANES):
                store(work, node, column, _sum(work, first, count, column))
        elif how.mode == BEST_RESPONSE:
            for column in range(0, width, LANES):
                store(work, node, column, _best(work, first, count, column))
        else:
            for column in range(0, width, LANES):
                store(work, node, column, _mean(table, work, first, count, column))
                if how.mode == LEARN:
                    _regret(table, work, (node, first, count), column, how)


@rare_kernel
def deal_river(turn: Layout, turn_work: Floats, columns: Ints, work: Floats, seat: int) -> None:
    """The leaves' reach becomes that of the river's roots. `columns` are its holes' on the turn."""
    for root, leaf in enumerate(turn.leaves):
        reach, row = turn_work[turn.sources[seat, leaf]], work[root]
        for column, turn_column in enumerate(columns):
            row[column] = reach[turn_column]


@rare_kernel
def add_river(work: Floats, columns: Ints, totals: Floats) -> None:
    for root in range(len(totals)):
        values, row = work[root], totals[root]
        for column, turn_column in enumerate(columns):
            row[turn_column] += values[column]


@kernel
def _positive(value: Lanes) -> Lanes:
    return if_above(value, spread(0), value, spread(0))


@kernel
def _is_empty(total: Lanes) -> Lanes:
    """1 where no action has any weight, so that all are played evenly, and else 0."""
    return if_above(total, spread(NEGLIGIBLE), spread(0), spread(1))


@kernel
def _sum(work: Floats, first: int, count: int, column: int) -> Lanes:
    total = load(work, first, column)
    for child in range(first + 1, first + count):
        total += load(work, child, column)
    return total


@kernel
def _best(work: Floats, first: int, count: int, column: int) -> Lanes:
    best = load(work, first, column)
    for child in range(first + 1, first + count):
        value = load(work, child, column)
        best = if_above(value, best, value, best)
    return best


@kernel
def _mean(table: Floats, work: Floats, first: int, count: int, column: int) -> Lanes:
    total = weighted = plain = spread(0)
    for child in range(first, first + count):
        share, value = _positive(load(table, child, column)), load(work, child, column)
        total, weighted, plain = total + share, weighted + share * value, plain + value
    even = _is_empty(total)
    return (weighted + even * plain) / (total + even * spread(count))


@kernel
def _regret(
    regrets: Floats, work: Floats, family: tuple[int, int, int], column: int, how: Pass
) -> None:
    node, first, count = family
    mean = load(work, node, column)
    positive, negative = spread(how.positive_discount), spread(how.negative_discount)
    for child in range(first, first + count):
        old = load(regrets, child, column)
        kept = old * if_above(old, spread(0), positive, negative)
        store(regrets, child, column, kept + load(work, child, column) - mean)
