"""One seat's pass over a street on one board, for all of its holes at once.

`work` has a row for each node and a column for each hole. A row holds the opponent's reach on the
way down, and the seat's counterfactual values on the way up.
"""

from typing import NamedTuple

from sparring.holdem.solver.boards import in_whole_lanes
from sparring.holdem.solver.street import Street
from sparring.holdem.solver.terminals import Scratch, matchup_on, score_folds, score_showdowns
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, if_above, load, spread, store

LEARN, AVERAGE, BEST_RESPONSE = range(3)
NEGLIGIBLE = 1e-30
NO_LOCK = -1


class Pass(NamedTuple):
    """LEARN plays by the regrets and updates both tables. The other modes play by the sums."""

    seat: int
    mode: int
    old_sums: float = 1.0  # what each of these is multiplied by
    new_sums: float = 0.0
    positive_regrets: float = 1.0
    negative_regrets: float = 1.0
    new_regrets: float = 0.0
    least_reach: float = 0.0  # the opponent trembles so much, so that no node goes untrained
    least_weight: float = 0.0  # a smaller reach counts as this in the average


class _Family(NamedTuple):
    """A decision, for one block of holes."""

    first: int  # the row of `work` that its first action leads to
    actions: int
    column: int
    cell: int  # the tables' row for its first action


@rare_kernel
def descend(street: Street, board: int, work: Floats, how: Pass) -> None:
    """From the opponent's reach at the roots."""
    layout, opponent = street.layout, 1 - how.seat
    table = street.regrets if how.mode == LEARN else street.sums
    width = in_whole_lanes(street.deals.boards.counts[board, opponent])
    cell = street.starts[2 * board + opponent]
    for node in layout.decisions:
        if layout.actors[node] != opponent:
            continue
        first, count = layout.firsts[node], layout.counts[node]
        source = layout.sources[how.seat, node]
        for column in range(0, width, LANES):
            family = _Family(first, count, column, cell)
            _split(table, street.sums, work, family, load(work, source, column), how)
            cell += count


@rare_kernel
def ascend(street: Street, board: int, work: Floats, scratch: Scratch, how: Pass) -> None:
    """After `descend`, and once any leaves have their values."""
    layout, deals = street.layout, street.deals
    holes = deals.boards.counts[board, how.seat]
    twins = deals.twins[board, how.seat][: holes if deals.has_twins[board] else 0]
    matchup = matchup_on(deals.boards, board, how.seat, twins)
    score_folds(layout.folds, matchup, work, scratch)
    score_showdowns(layout.showdowns, matchup, work, scratch)
    blocks = in_whole_lanes(holes) // LANES
    for node in layout.decisions[::-1]:
        first, count = layout.firsts[node], layout.counts[node]
        if layout.actors[node] != how.seat:
            for column in range(0, holes, LANES):
                store(work, node, column, _sum(work, first, count, column))
            continue
        start = street.starts[2 * board + how.seat] + blocks * layout.slots[node]
        lock = _lock_at(street, board, node) if how.mode == BEST_RESPONSE else NO_LOCK
        for block in range(blocks - 1, -1, -1):  # so that the tables are read in one direction
            family = _Family(first, count, block * LANES, start + block * count)
            if how.mode == LEARN:
                value = _mean(street.regrets, work, family)
                _regret(street.regrets, work, family, value, how)
            elif how.mode == AVERAGE:
                value = _mean(street.sums, work, family)
            else:
                value = _best_allowed(street, work, family, lock)
            store(work, node, family.column, value)


@kernel
def _split(
    table: Array, sums: Array, work: Floats, family: _Family, reach: Lanes, how: Pass
) -> None:
    """Shares the reach among the actions, and adds their chances to the average."""
    total = spread(0)
    for cell in range(family.cell, family.cell + family.actions):
        total += _positive(load(table, cell, 0))
    even = _is_empty(total)
    scale = spread(1) / (total + even * spread(family.actions))
    least = _smaller(reach, spread(how.least_reach))
    weight = spread(how.new_sums) * _larger(reach, spread(how.least_weight))
    for action in range(family.actions):
        cell = family.cell + action
        chance = scale * (_positive(load(table, cell, 0)) + even)
        store(work, family.first + action, family.column, _larger(reach * chance, least))
        if how.mode == LEARN:
            store(sums, cell, 0, spread(how.old_sums) * load(sums, cell, 0) + weight * chance)


@kernel
def _larger(a: Lanes, b: Lanes) -> Lanes:
    return if_above(a, b, a, b)


@kernel
def _smaller(a: Lanes, b: Lanes) -> Lanes:
    return if_above(a, b, b, a)


@kernel
def _positive(value: Lanes) -> Lanes:
    return _larger(value, spread(0))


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
def _mean(table: Array, work: Floats, family: _Family) -> Lanes:
    total = weighted = plain = spread(0)
    for action in range(family.actions):
        share = _positive(load(table, family.cell + action, 0))
        value = load(work, family.first + action, family.column)
        total, weighted, plain = total + share, weighted + share * value, plain + value
    even = _is_empty(total)
    return (weighted + even * plain) / (total + even * spread(family.actions))


@kernel
def _lock_at(street: Street, board: int, node: int) -> int:
    for lock in range(len(street.locked.nodes)):
        if street.locked.nodes[lock] == node and street.locked.boards[lock] == board:
            return lock
    return NO_LOCK


@kernel
def _best_allowed(street: Street, work: Floats, family: _Family, lock: int) -> Lanes:
    best = load(work, family.first, family.column)
    for child in range(family.first + 1, family.first + family.actions):
        best = _larger(load(work, child, family.column), best)
    if lock == NO_LOCK:
        return best
    mask = load(street.locked.masks, lock, family.column)
    return if_above(mask, spread(0), _mean(street.sums, work, family), best)


@kernel
def _regret(regrets: Array, work: Floats, family: _Family, mean: Lanes, how: Pass) -> None:
    positive, negative = spread(how.positive_regrets), spread(how.negative_regrets)
    for action in range(family.actions):
        old = load(regrets, family.cell + action, 0)
        kept = old * if_above(old, spread(0), positive, negative)
        gain = load(work, family.first + action, family.column) - mean
        store(regrets, family.cell + action, 0, kept + spread(how.new_regrets) * gain)
