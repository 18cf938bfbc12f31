"""Suits that are alike: swapping two changes nothing in a spot, so one can stand for both."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from sparring.holdem.cards.deck import HOLES, SUITS, UNSEEN
from sparring.holdem.cards.ranges import HOLE_NUMBERS
from sparring.kernels.arrays import Array, offsets

Alike: TypeAlias = tuple[int, ...]
"""For each suit, the first one that is like it."""

DISTINCT: Alike = tuple(range(len(SUITS)))


def alike_suits(card_sets: Iterable[Sequence[int]], tables: Iterable[Array]) -> Alike:
    """The swaps that leave each set of cards as it is, and each table [..., holes] too."""
    card_sets, tables = [*card_sets], [*tables]

    def are_alike(suit: int, other: int) -> bool:
        cards = swapped(suit, other)
        holes = renamed_holes(cards)
        keeps_cards = all({*cards[[*own]].tolist()} == {*own} for own in card_sets)
        return keeps_cards and all(np.array_equal(table[..., holes], table) for table in tables)

    return tuple(next(first for first in DISTINCT if are_alike(first, suit)) for suit in DISTINCT)


def after_card(alike: Alike, card: int) -> Alike:
    """A card that is dealt sets its suit apart."""
    kinds = [-1 if suit == card % len(SUITS) else kind for suit, kind in enumerate(alike)]
    return tuple(map(kinds.index, kinds))


def swapped(suit: int, other: int) -> Array:
    """What each card becomes."""
    suits = [*DISTINCT]
    suits[suit], suits[other] = other, suit
    return _renamed_cards(suits)


def renamed_holes(cards: Array) -> Array:
    """What each of `HOLES` becomes, given what each card does."""
    return np.asarray(HOLE_NUMBERS[*cards[HOLES.T]])


@functools.cache
def first_twins(alike: Alike) -> Array:
    """For each of `HOLES`, the first hole that alike suits can turn it into."""
    orders = itertools.permutations(DISTINCT)
    allowed = (suits for suits in orders if tuple(alike[suit] for suit in suits) == alike)
    twins = np.min([renamed_holes(_renamed_cards(suits)) for suits in allowed], axis=0)
    return np.asarray(twins, np.int16)


class Twins:
    """The sets of holes that alike suits turn into each other."""

    def __init__(self, alike: Alike) -> None:
        _, self._sets, counts = np.unique(
            first_twins(alike), return_inverse=True, return_counts=True
        )
        self._order, self._starts = np.argsort(self._sets), offsets(counts)[:-1]
        self._counts = counts.astype(np.float32)

    def shared(self, values: Array) -> Array:
        """[N, holes]: each hole gets the mean of its set."""
        sums = np.add.reduceat(values.take(self._order, axis=1), self._starts, axis=1)
        return np.asarray((sums / self._counts).take(self._sets, axis=1))


def _renamed_cards(suits: Sequence[int]) -> Array:
    return np.arange(UNSEEN).reshape(-1, len(SUITS))[:, suits].ravel()
