"""The bets and raises that a tree offers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import RIVER
from sparring.holdem.rules.betting import CALL, FOLD, ILLEGAL, STREET, Betting, owed, top
from sparring.kernels.arrays import Array, Ints

NEVER = -1.0  # as a threshold for all-in


class Geometric(NamedTuple):
    """The share of the pot that gets all in, if it is bet and called on each of some streets."""

    streets: int  # 0 for those that are left
    most: float = math.inf  # in pots


class Sizes(NamedTuple):
    """Of one kind of decision."""

    shares: Sequence[float] = ()  # of the pot after calling
    multiples: Sequence[float] = ()  # of the street's last bet
    geometric: Sequence[Geometric] = ()
    all_in: float = math.inf  # in pots; a larger all-in is left out, unless a size reaches it


class StreetSizes(NamedTuple):
    levels: Sequence[Sequence[Sizes]]  # by seat: the first bet, its raise...; the last repeats
    donk: Sizes  # the first seat's first bet, after it has called on the street before

    @classmethod
    def alike(cls, levels: Sequence[Sequence[float]], all_in: float = math.inf) -> "StreetSizes":
        """The same shares of the pot for both seats."""
        sizes = [Sizes(shares, all_in=all_in) for shares in levels]
        return cls([sizes, sizes], sizes[0])

    def at(self, seat: int, bets: int, is_donk: bool) -> Sizes:
        levels = self.levels[seat]
        return self.donk if is_donk else levels[min(bets, len(levels) - 1)]


class Decisions(NamedTuple):
    """D of them on one street, each after the same number of `bets` on it."""

    states: Ints  # [D, STATE_SIZE]
    earlier: Array  # [D], what each seat put in before this street
    bets: int


def choices(betting: Betting, decisions: Decisions, sizes: Sizes, dead: float) -> Ints:
    """[D, any]: fold, call, each size and all-in, with `ILLEGAL` for those not on offer."""
    states, stack = decisions.states, betting.effective_stack
    least, most = (bound[:, None] for bound in betting.raise_ranges(states))
    called = top(states)[:, None]
    pot = 2 * called + dead
    pots_left = (stack - called) / pot
    earlier = decisions.earlier[:, None]
    wanted = [called + pot * sizes.shares, earlier + (called - earlier) * sizes.multiples]
    wanted += [called + pot * _geometric(size, decisions, pots_left) for size in sizes.geometric]
    raises = np.sort(np.maximum(np.rint(np.hstack(wanted)), least))
    is_new = np.diff(raises, prepend=0) > 0
    offers_all_in = (pots_left <= sizes.all_in) | (raises >= stack).any(axis=1, keepdims=True)
    columns = [
        np.where(owed(states)[:, None] > 0, FOLD, ILLEGAL),
        np.full_like(called, CALL),
        np.where(is_new & (raises < stack) & (most != ILLEGAL), raises, ILLEGAL),
        np.where(offers_all_in, most, ILLEGAL),
    ]
    return np.hstack(columns).astype(np.int32)


def _geometric(size: Geometric, decisions: Decisions, pots_left: Array) -> Array:
    """As in postflop-solver, each earlier raise on the street counts as one of the streets."""
    streets = size.streets or RIVER + 1 - int(decisions.states[0, STREET])
    steps = max(streets - max(decisions.bets - 1, 0), 1)
    growth = (1 + 2 * pots_left) ** (1 / steps)  # of the pot, at each step
    return np.asarray(np.minimum((growth - 1) / 2, size.most))
