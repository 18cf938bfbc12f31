"""What each hole wins at a fold or a showdown against a range, in linear time.

Opposing holes that share a card with it are left out by inclusion and exclusion. That work is
serial over the holes, so the lanes hold eight terminals instead.
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import UNSEEN
from sparring.holdem.solver.boards import END, NO_STRONGER, WEAKER, Boards, in_whole_lanes
from sparring.kernels.arrays import Array, Floats, Ints, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, load, spread, store, transpose

LEAST_MET = 1e-6  # of a range that sums to 1


class Terminals(NamedTuple):
    """T nodes, padded to whole lanes, with their `Payoffs`."""

    nodes: Ints  # [T], the rows that take their values
    sources: Ints  # [seat, T], the rows that hold the reach of that seat's opponent
    sure: Floats  # [seat, T]
    at_stake: Floats  # [seat, T]


class Scratch(NamedTuple):
    rows: Ints  # 0, 1, 2 and so on
    reach: Floats  # [W + 1, LANES]
    values: Floats  # [W, LANES]
    by_card: Floats  # [52, LANES]


class Matchup(NamedTuple):
    """One seat's holes on one board, against the other's."""

    seat: int
    cards: Array  # [holes, 2]
    their_cards: Array
    copies: Array
    runs: Array
    twins: Array  # the column whose value each one takes; empty if each keeps its own


def new_scratch(width: int) -> Scratch:
    shapes = (width + 1, LANES), (width, LANES), (UNSEEN, LANES)
    arrays = (aligned_zeros(shape, np.float32) for shape in shapes)
    return Scratch(np.arange(width, dtype=np.int32), *arrays)


@kernel
def matchup_on(boards: Boards, board: int, seat: int, twins: Array) -> Matchup:
    cards = boards.cards[board, seat][: boards.counts[board, seat]]
    their_cards = boards.cards[board, 1 - seat][: boards.counts[board, 1 - seat]]
    copies, runs = boards.copies[board, seat], boards.runs[board, seat]
    return Matchup(seat, cards, their_cards, copies, runs, twins)


@kernel
def write_values(scratch: Scratch, holes: int, work: Floats, rows: Ints) -> None:
    """Each lane of the scratch's values goes to one of eight rows."""
    for hole in range(holes, in_whole_lanes(holes)):
        store(scratch.values, hole, 0, spread(0))
    for hole in range(0, holes, LANES):
        transpose(scratch.values, scratch.rows[hole:], 0, work, rows, hole)


@rare_kernel
def score_folds(folds: Terminals, matchup: Matchup, work: Floats, scratch: Scratch) -> None:
    for first in range(0, len(folds.nodes), LANES):
        _gather(work, folds.sources[matchup.seat][first:], matchup, scratch)
        total = _count(scratch, matchup, 0, len(matchup.their_cards), spread(0))
        sure = load(folds.sure, matchup.seat, first)
        for hole in range(len(matchup.cards)):
            met = _unblocked(total, scratch, matchup, hole) + _copy(scratch, matchup, hole)
            store(scratch.values, hole, 0, sure * met)
        _scatter(work, folds.nodes[first:], matchup, scratch)


@rare_kernel
def score_showdowns(showdowns: Terminals, matchup: Matchup, work: Floats, scratch: Scratch) -> None:
    """Wins less losses are weaker + no stronger - all."""
    for first in range(0, len(showdowns.nodes), LANES):
        _gather(work, showdowns.sources[matchup.seat][first:], matchup, scratch)
        total = _sweep(matchup, scratch)
        sure = load(showdowns.sure, matchup.seat, first)
        at_stake = load(showdowns.at_stake, matchup.seat, first)
        for hole in range(len(matchup.cards)):
            unblocked = _unblocked(total, scratch, matchup, hole)
            net = load(scratch.values, hole, 0) - unblocked
            met = unblocked + _copy(scratch, matchup, hole)
            store(scratch.values, hole, 0, at_stake * net + sure * met)
        _scatter(work, showdowns.nodes[first:], matchup, scratch)


@kernel
def score_equities(matchup: Matchup, scratch: Scratch) -> None:
    """From the scratch's reach to its values. A hole that meets no reach gets a half."""
    _clear_cards(scratch)
    total = _sweep(matchup, scratch)
    for hole in range(len(matchup.cards)):
        copy = _copy(scratch, matchup, hole) + spread(LEAST_MET)
        met = _unblocked(total, scratch, matchup, hole) + copy
        store(scratch.values, hole, 0, (load(scratch.values, hole, 0) + copy) / (met + met))


@kernel
def _clear_cards(scratch: Scratch) -> None:
    for card in range(UNSEEN):
        store(scratch.by_card, card, 0, spread(0))


@kernel
def _sweep(matchup: Matchup, scratch: Scratch) -> Lanes:
    """Gives each hole the reach that is weaker, plus that which is no stronger. Returns all."""
    total, values = spread(0), scratch.values
    run = start = counted = 0
    while start < len(matchup.cards):
        end = matchup.runs[run, END]
        weaker, no_stronger = matchup.runs[run, WEAKER], matchup.runs[run, NO_STRONGER]
        total = _count(scratch, matchup, counted, weaker, total)
        for hole in range(start, end):
            store(values, hole, 0, _unblocked(total, scratch, matchup, hole))
        total = _count(scratch, matchup, weaker, no_stronger, total)
        for hole in range(start, end):
            both = load(values, hole, 0) + _unblocked(total, scratch, matchup, hole)
            store(values, hole, 0, both)
        run, start, counted = run + 1, end, no_stronger
    return _count(scratch, matchup, counted, len(matchup.their_cards), total)


@kernel
def _gather(work: Floats, rows: Ints, matchup: Matchup, scratch: Scratch) -> None:
    """Eight rows' reach, by hole. No card has any yet."""
    _clear_cards(scratch)
    for hole in range(0, len(matchup.their_cards), LANES):
        transpose(work, rows, hole, scratch.reach, scratch.rows[hole:], 0)


@kernel
def _scatter(work: Floats, rows: Ints, matchup: Matchup, scratch: Scratch) -> None:
    for hole in range(len(matchup.twins)):
        store(scratch.values, hole, 0, load(scratch.values, matchup.twins[hole], 0))
    write_values(scratch, len(matchup.cards), work, rows)


@kernel
def _count(scratch: Scratch, matchup: Matchup, start: int, stop: int, total: Lanes) -> Lanes:
    """Adds some of the opponent's holes to their cards' reach, and to the total."""
    for hole in range(start, stop):
        reach = load(scratch.reach, hole, 0)
        high, low = matchup.their_cards[hole, 0], matchup.their_cards[hole, 1]
        store(scratch.by_card, high, 0, load(scratch.by_card, high, 0) + reach)
        store(scratch.by_card, low, 0, load(scratch.by_card, low, 0) + reach)
        total += reach
    return total


@kernel
def _unblocked(total: Lanes, scratch: Scratch, matchup: Matchup, hole: int) -> Lanes:
    """The opponent's copy of the hole is taken off twice."""
    high, low = matchup.cards[hole, 0], matchup.cards[hole, 1]
    return total - load(scratch.by_card, high, 0) - load(scratch.by_card, low, 0)


@kernel
def _copy(scratch: Scratch, matchup: Matchup, hole: int) -> Lanes:
    return load(scratch.reach, matchup.copies[hole], 0)
