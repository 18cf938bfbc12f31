"""Equity: the share of the pot that a hand can expect if the cards are simply run out."""

import math

import numpy as np

from sparring.holdem.cards.deck import (
    BITS,
    COUNTS,
    DECK,
    HOLES,
    RANK,
    SUIT,
    any_suit,
    board_size,
    mask_of,
    ranks_in,
    strength,
)
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import kernel, rare_kernel

BINS = 50
EXACT = 0
"""As a number of samples: every board that could come."""

MODULUS, MULTIPLIER = 2**31 - 1, 48_271  # Lehmer's generator
HOLE_MASKS = BITS[HOLES].sum(axis=1)


def histograms(
    visible_cards: Array, samples: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """[B, BINS] and [B]: how equity against a random hand falls out on the river, and its mean."""
    probs, means = (
        np.zeros((len(visible_cards), BINS), np.float32),
        np.zeros(len(visible_cards), np.float32),
    )
    _histograms(visible_cards, samples, rng.integers(1, MODULUS, len(visible_cards)), probs, means)
    return probs, means


def standings(visible_cards: Array) -> Floats:
    """[B], exact equity against a random hand if no more cards came. Needs a flop."""
    result = np.zeros(len(visible_cards), np.float32)
    _standings(visible_cards, result)
    return result


def are_nuts(visible_cards: Array) -> Array:
    """[B], whether no other hole is ahead on the board so far."""
    result = np.ones(len(visible_cards), np.bool_)
    _are_nuts(visible_cards, result)
    return result


def rough_equities(visible_cards: Array, samples: int) -> Floats:
    """[B], against a random hand. Sampled before the river, but always alike for the same cards."""
    result = np.zeros(len(visible_cards), np.float32)
    _rough_equities(visible_cards, samples, result)
    return result


def duel_equities(
    visible_cards: Array,
    others: Array,
    samples: int,
    rng: np.random.Generator,
    rows: Array | slice = slice(None),
) -> Array:
    """Of those rows, against the hole cards `others`. A row's sample is the same whichever
    others are asked for."""
    seeds = rng.integers(1, MODULUS, len(visible_cards))[rows]
    result = np.zeros(len(seeds))
    _duels(visible_cards[rows], BITS[others[rows]].sum(axis=1), samples, seeds, result)
    return result


def mutual_equities(holes: Array, boards: Array, samples: int, rng: np.random.Generator) -> Floats:
    """[B, K, K]: on each board [B, 5], the equity of each of K holes [B, K, 2] against each
    earlier one. Every pair shares the runouts, less those that hold one of its cards."""
    masks = BITS[holes].sum(axis=2)
    points, counts = np.zeros((2, *masks.shape, masks.shape[1]), np.int32)
    seeds, strengths = rng.integers(1, MODULUS, len(boards)), np.empty(masks.shape[1], np.int32)
    _mutual(masks, BITS[boards].sum(axis=1), samples, seeds, strengths, points, counts)
    return np.where(counts > 0, points / np.maximum(2 * counts, 1), 0.5).astype(np.float32)


def equities_against_all(visible: Array, samples: int, rng: np.random.Generator) -> Array:
    """Against each of `HOLES`; a half for those that hold a visible card."""
    points, boards = np.zeros((2, len(HOLES)), np.int64)
    _against_all(visible, samples, int(rng.integers(1, MODULUS)), points, boards)
    return np.where(boards > 0, points / np.maximum(2 * boards, 1), 0.5)


@kernel
def _points(mine: int, theirs: int) -> int:
    return (mine > theirs) + (mine >= theirs)


@kernel
def _count(mask: int) -> int:
    return int(
        COUNTS[ranks_in(mask, 0)]
        + COUNTS[ranks_in(mask, 1)]
        + COUNTS[ranks_in(mask, 2)]
        + COUNTS[ranks_in(mask, 3)]
    )


@rare_kernel
def standing(hole: int, board: int) -> float:
    """Cards of one rank play alike unless they could make a flush, so one stands for them all."""
    mine, live, flushing = strength(hole | board), DECK & ~(hole | board), 0
    for suit in range(4):
        if COUNTS[ranks_in(board, suit)] >= 3:
            flushing = live & SUIT << (16 * suit)
    points, rest = 0, live
    while rest:
        first = _alike(rest, flushing)
        rest ^= first
        card, many, others = first & -first, _count(first), rest
        if many > 1:
            twin = (first ^ card) & -(first ^ card)
            points += many * (many - 1) // 2 * _points(mine, strength(board | card | twin))
        while others:
            second = _alike(others, flushing)
            others ^= second
            theirs = strength(board | card | second & -second)
            points += many * _count(second) * _points(mine, theirs)
    return points / (_count(live) * (_count(live) - 1))


@kernel
def _alike(cards: int, flushing: int) -> int:
    """The lowest card, with those that play as it does."""
    card = cards & -cards
    return card if card & flushing else cards & ~flushing & any_suit(card) * RANK


@kernel
def _draw(used: int, count: int, seed: int) -> tuple[int, int]:
    drawn = 0
    while count:
        seed = seed * MULTIPLIER % MODULUS
        card = BITS[seed % 52]
        if not card & (used | drawn):
            drawn |= card
            count -= 1
    return drawn, seed


@rare_kernel
def _next_runout(used: int, count: int, samples: int, cursor: int) -> tuple[int, int]:
    """`count` more cards and the cursor to go on from, which is a seed when sampling.

    When enumerating it is a subset of the 52 cards, stepped in order by Gosper's method.
    """
    if samples != EXACT or not count:
        return _draw(used, count, cursor)
    while True:
        low = cursor & -cursor
        ripple = cursor + low
        cards = cursor & SUIT
        for suit in range(1, 4):
            cards |= (cursor >> (13 * suit) & SUIT) << (16 * suit)
        cursor = ripple | ((cursor ^ ripple) >> 2) // low
        if not cards & used:
            return cards, cursor


@rare_kernel
def _plan(used: int, count: int, samples: int, seed: int) -> tuple[int, int]:
    """How many runouts to take, and the first cursor."""
    if samples != EXACT and count:
        return samples, seed
    runouts = 1
    for taken in range(count):
        runouts = runouts * (52 - _count(used) - taken) // (taken + 1)
    return runouts, (1 << count) - 1


@kernel
def _histograms(
    visible_cards: Array, samples: int, seeds: Array, probs: Floats, means: Floats
) -> None:
    for row in range(len(visible_cards)):
        hole, board = mask_of(visible_cards[row], 0, 2), mask_of(visible_cards[row], 2, 7)
        missing, total = 5 - board_size(visible_cards[row]), 0.0
        runouts, cursor = _plan(hole | board, missing, samples, seeds[row])
        for _ in range(runouts):
            runout, cursor = _next_runout(hole | board, missing, samples, cursor)
            equity = standing(hole, board | runout)
            probs[row, min(math.floor(equity * BINS), BINS - 1)] += 1 / runouts
            total += equity
        means[row] = total / runouts


@kernel
def _standings(visible_cards: Array, result: Floats) -> None:
    for row in range(len(visible_cards)):
        result[row] = standing(mask_of(visible_cards[row], 0, 2), mask_of(visible_cards[row], 2, 7))


@kernel
def _are_nuts(visible_cards: Array, result: Array) -> None:
    for row in range(len(visible_cards)):
        hole, board = mask_of(visible_cards[row], 0, 2), mask_of(visible_cards[row], 2, 7)
        mine = strength(hole | board)
        for other in HOLE_MASKS[::-1]:
            if not other & (hole | board) and strength(other | board) > mine:
                result[row] = False
                break


@kernel
def _rough_equities(visible_cards: Array, samples: int, result: Floats) -> None:
    for row in range(len(visible_cards)):
        hole, board = mask_of(visible_cards[row], 0, 2), mask_of(visible_cards[row], 2, 7)
        missing, points, seed = 5 - board_size(visible_cards[row]), 0, 1
        if not missing:
            result[row] = standing(hole, board)
            continue
        for _ in range(samples):
            runout, seed = _draw(hole | board, missing, seed)
            other, seed = _draw(hole | board | runout, 2, seed)
            points += _points(strength(hole | board | runout), strength(other | board | runout))
        result[row] = points / (2 * samples)


@kernel
def _duels(visible_cards: Array, others: Array, samples: int, seeds: Array, result: Array) -> None:
    for row in range(len(visible_cards)):
        hole, board, other = (
            mask_of(visible_cards[row], 0, 2),
            mask_of(visible_cards[row], 2, 7),
            others[row],
        )
        missing, points = 5 - board_size(visible_cards[row]), 0
        runouts, cursor = _plan(hole | board | other, missing, samples, seeds[row])
        for _ in range(runouts):
            runout, cursor = _next_runout(hole | board | other, missing, samples, cursor)
            points += _points(strength(hole | board | runout), strength(other | board | runout))
        result[row] = points / (2 * runouts)


@kernel
def _mutual(
    holes: Array,
    boards: Array,
    samples: int,
    seeds: Array,
    strengths: Array,
    points: Array,
    counts: Array,
) -> None:
    for row, board in enumerate(boards):
        missing = 5 - _count(board)
        runouts, cursor = _plan(board, missing, samples, seeds[row])
        for _ in range(runouts):
            runout, cursor = _next_runout(board, missing, samples, cursor)
            for one, hole in enumerate(holes[row]):
                mine = strengths[one] = 0 if hole & runout else strength(hole | board | runout)
                for other in range(one if mine else 0):
                    possible = strengths[other] > 0
                    points[row, one, other] += possible * _points(mine, strengths[other])
                    counts[row, one, other] += possible


@kernel
def _against_all(visible: Array, samples: int, seed: int, points: Array, boards: Array) -> None:
    hole, board, missing = mask_of(visible, 0, 2), mask_of(visible, 2, 7), 5 - board_size(visible)
    runouts, cursor = _plan(hole | board, missing, samples, seed)
    for _ in range(runouts):
        runout, cursor = _next_runout(hole | board, missing, samples, cursor)
        mine = strength(hole | board | runout)
        for index in range(len(HOLE_MASKS)):
            if not HOLE_MASKS[index] & (hole | board | runout):
                points[index] += _points(mine, strength(HOLE_MASKS[index] | board | runout))
                boards[index] += 1
