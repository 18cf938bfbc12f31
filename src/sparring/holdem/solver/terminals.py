"""What each hole wins at a fold or a showdown against a range, in linear time.

Opposing holes that share a card with it are left out by inclusion and exclusion. That work is
serial over the holes, so the lanes hold eight terminals instead.
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import BITS, HOLES, UNSEEN, strength
from sparring.holdem.cards.equity import HOLE_MASKS
from sparring.kernels.arrays import Array, Floats, Ints, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, load, spread, store, transpose

NO_HOLE = len(HOLES)
CARDS = np.vstack([HOLES, np.full(2, UNSEEN, np.uint8)])
MOST_COLUMNS = len(HOLES) + LANES


class RankedHoles(NamedTuple):
    """The H columns of a board's arrays: its holes from the weakest up, after one or more
    `NO_HOLE` that fill the lanes."""

    holes: Ints  # [H], indices into `HOLES`
    cards: Array  # [H, 2]
    ends: Ints  # of each run of holes that tie


class Terminals(NamedTuple):
    """T nodes, padded to whole lanes."""

    nodes: Ints  # [T], the rows that take their values
    sources: Ints  # [seat, T], the rows that hold the reach of that seat's opponent
    payoffs: Floats  # [seat, T]; at a showdown, to the winner


class Scratch(NamedTuple):
    rows: Ints  # 0, 1, 2 and so on
    reach: Floats  # [H, LANES]
    values: Floats  # [H, LANES]
    by_card: Floats  # [53, LANES]


def rank_holes(holes: Array, board: Array) -> RankedHoles:
    """Those of the holes that the board leaves possible."""
    mask = int(BITS[board].sum())
    holes = holes[HOLE_MASKS[holes] & mask == 0]
    strengths = np.empty(len(holes), np.int64)
    _strengths(HOLE_MASKS[holes] | mask, strengths)
    order, padding = np.argsort(strengths, kind="stable"), LANES - len(holes) % LANES
    ranked = np.concatenate([np.full(padding, NO_HOLE), holes[order]]).astype(np.int32)
    ends = padding + np.flatnonzero(np.diff(strengths[order], prepend=-1, append=-2))
    return RankedHoles(ranked, CARDS[ranked], ends.astype(np.int32))


def new_scratch() -> Scratch:
    shapes = (MOST_COLUMNS, LANES), (MOST_COLUMNS, LANES), (UNSEEN + 1, LANES)
    arrays = (aligned_zeros(shape, np.float32) for shape in shapes)
    return Scratch(np.arange(MOST_COLUMNS, dtype=np.int32), *arrays)


def showdown_values(boards: list[RankedHoles], ranges: Array) -> Array:
    """[K, 1326]: for K ranges, the weight that each hole beats less the weight that beats it,
    summed over the boards."""
    count = len(ranges) + -len(ranges) % LANES
    weights, total = np.zeros((2, count, NO_HOLE + 1), np.float32)
    weights[: len(ranges), :NO_HOLE] = ranges
    rows, scratch = np.arange(count, dtype=np.int32), new_scratch()
    terminals = Terminals(rows, np.stack([rows, rows]), np.ones((2, count), np.float32))
    for ranked in boards:
        work = weights.take(ranked.holes, axis=1)
        score_showdowns(terminals, ranked, work, scratch, 0)
        total[:, ranked.holes] += work
    return np.asarray(total[: len(ranges), :NO_HOLE], np.float64)


@kernel
def _strengths(masks: Array, strengths: Array) -> None:
    for index, mask in enumerate(masks):
        strengths[index] = strength(mask)


@rare_kernel
def score_folds(
    folds: Terminals, ranked: RankedHoles, work: Floats, scratch: Scratch, seat: int
) -> None:
    cards = ranked.cards
    for first in range(0, len(folds.nodes), LANES):
        total = _gather(work, folds.sources[seat, first:], cards, scratch)
        payoffs = load(folds.payoffs, seat, first)
        for hole in range(len(cards)):
            # The hole itself was taken off twice.
            facing = _unblocked(total, scratch, cards, hole) + load(scratch.reach, hole, 0)
            store(scratch.values, hole, 0, payoffs * facing)
        _scatter(work, folds.nodes[first:], len(cards), scratch)


@rare_kernel
def score_showdowns(
    showdowns: Terminals, ranked: RankedHoles, work: Floats, scratch: Scratch, seat: int
) -> None:
    """Wins less losses are (weaker - half of all) + (no stronger - half of all)."""
    cards, values, half = ranked.cards, scratch.values, spread(-0.5)
    for first in range(0, len(showdowns.nodes), LANES):
        total = half * _gather(work, showdowns.sources[seat, first:], cards, scratch)
        for card in range(len(scratch.by_card)):
            store(scratch.by_card, card, 0, half * load(scratch.by_card, card, 0))
        payoffs, start = load(showdowns.payoffs, seat, first), 0
        for end in ranked.ends:
            for hole in range(start, end):
                store(values, hole, 0, _unblocked(total, scratch, cards, hole))
            for hole in range(start, end):
                total += _count(scratch, cards, hole)
            for hole in range(start, end):
                net = load(values, hole, 0) + _unblocked(total, scratch, cards, hole)
                store(values, hole, 0, payoffs * net)
            start = end
        _scatter(work, showdowns.nodes[first:], len(cards), scratch)


@kernel
def _gather(work: Floats, rows: Ints, cards: Array, scratch: Scratch) -> Lanes:
    """Eight rows' reach, by hole and by card. Returns its sum."""
    total = spread(0)
    for card in range(len(scratch.by_card)):
        store(scratch.by_card, card, 0, total)
    for hole in range(0, len(cards), LANES):
        transpose(work, rows, hole, scratch.reach, scratch.rows[hole:], 0)
    for hole in range(len(cards)):
        total += _count(scratch, cards, hole)
    return total


@kernel
def _scatter(work: Floats, rows: Ints, holes: int, scratch: Scratch) -> None:
    for hole in range(0, holes, LANES):
        transpose(scratch.values, scratch.rows[hole:], 0, work, rows, hole)


@kernel
def _count(scratch: Scratch, cards: Array, hole: int) -> Lanes:
    reach, high, low = load(scratch.reach, hole, 0), cards[hole, 0], cards[hole, 1]
    store(scratch.by_card, high, 0, load(scratch.by_card, high, 0) + reach)
    store(scratch.by_card, low, 0, load(scratch.by_card, low, 0) + reach)
    return reach


@kernel
def _unblocked(total: Lanes, scratch: Scratch, cards: Array, hole: int) -> Lanes:
    by_card = scratch.by_card
    return total - load(by_card, cards[hole, 0], 0) - load(by_card, cards[hole, 1], 0)
