"""Solves a turn or a river that somebody typed, to a target."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import BOARD_SIZES, check_distinct, parse_cards
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import ACTOR, PUT, STREET, Betting
from sparring.holdem.rules.notation import parse_raises, parse_sizes
from sparring.holdem.rules.table import MAX_CHIPS, Table
from sparring.holdem.solver.lines import Lines
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.solver import Solver, grow_subgame
from sparring.holdem.solver.tree import BetSizes
from sparring.kernels.arrays import Array
from sparring.runtime.machine import memory_limit
from sparring.runtime.progress import ProgressCallback

MAX_SIZES = 12
LEAST_TARGET = 1e-5  # float32 would not get much lower
MAX_ITERATIONS, ITERATIONS_A_CHECK = 50_000, 10
SERVER_BYTES = 2**31  # for a client of the evaluator or of the page
LEAST_WHOLE_POT, HUNDREDTHS = 100, 100  # a smaller pot is counted in hundredths of a chip
LEAST_MEETING = 1e-3  # the share of deals without a clash of cards that float32 can resolve
ORDINALS = ("first", "second")


@dataclass(frozen=True)
class Spot:
    """The start of a street. The first player also acts first on a later river."""

    board: str
    pot: float
    stack: float  # what each player has left
    bets: str = "0.5,1"
    raises: str = "1"
    ranges: Sequence[str] = ()  # none, for every hole
    target: float = 0.001  # of the pot


class SpotSolver:
    """Its constructor checks everything, and takes no memory for the tables."""

    def __init__(self, spot: Spot, most_bytes: float = math.inf) -> None:
        self._spot = spot
        self._board = np.array(parse_cards(re.sub(r"[][]", "", spot.board)), np.uint8)
        if len(self._board) not in BOARD_SIZES[-2:]:
            raise InputError(
                f"the board must have 4 cards for a turn or 5 for a river, not {len(self._board)}"
            )
        check_distinct(self._board.tolist())
        is_coarse = spot.pot < LEAST_WHOLE_POT or spot.pot % 1 or spot.stack % 1
        scale = HUNDREDTHS if is_coarse else 1
        pot, stack = _units("pot", spot.pot, scale), _units("stack", spot.stack, scale)
        if not LEAST_TARGET <= spot.target <= 1:
            raise InputError(
                f"target is a share of the pot, from {LEAST_TARGET:.5f} to 1, not {spot.target:g}"
            )
        self._ranges = _ranges(spot.ranges, self._board)
        self.holes = self._ranges.sum(axis=1)  # in each range, by weight
        raises, multiples = parse_raises(spot.raises, MAX_SIZES)
        sizes = BetSizes([parse_sizes("bets", spot.bets, MAX_SIZES), raises], multiples=multiples)
        half, odd = divmod(pot, 2)
        betting = Betting(Table(small_blind=1, big_blind=2, stacks=[half + stack] * 2))
        state = betting.begin(1)
        state[0, [PUT, PUT + 1, ACTOR, STREET]] = half, half, 0, BOARD_SIZES.index(len(self._board))
        self._subgame = grow_subgame(betting, state, sizes, sizes, odd)
        self.lines = Lines(self._subgame, self._board, pot, scale)
        needed = self._subgame.table_bytes(int(self._ranges.any(axis=0).sum()))
        if needed > (limit := min(most_bytes, 0.8 * memory_limit())):
            raise InputError(
                f"this tree needs {needed / 1e9:,.1f} GB, and the limit here is {limit / 1e9:,.1f} "
                "GB; use fewer sizes, narrower ranges or a shorter stack"
            )

    def solve(self, on_progress: ProgressCallback) -> Solution:
        solver = Solver(self._subgame, self._board, self._ranges)
        goal, share = self._spot.target * self._spot.pot, 0.0
        while True:
            for _ in range(ITERATIONS_A_CHECK):
                on_progress(share)
                solver.iterate()
            left = solver.exploitability() / self.lines.scale
            if left <= goal or solver.iterations >= MAX_ITERATIONS:
                return Solution(solver, self.lines, self._ranges, left)
            share = max(share, (goal / left) ** 0.7)  # it falls about as iterations ** -1.4


def _units(name: str, chips: float, scale: int) -> int:
    """The betting is in whole units, of which a chip has `scale`."""
    least, most = 2 / scale, MAX_CHIPS // 2 // scale
    if not least <= chips <= most:
        why = ", since a small or fractional spot is counted in hundredths" if scale > 1 else ""
        raise InputError(f"{name} must be from {least:g} to {most:,} chips, not {chips:,.10g}{why}")
    units = round(chips * scale)
    if not math.isclose(units, chips * scale):
        raise InputError(f"{name} may have two decimals, not {chips}")
    return units


def _ranges(texts: Sequence[str], board: Array) -> Array:
    if len(texts) not in (0, 2):
        raise InputError(f"give two ranges, the first player's and the second's, not {len(texts)}")
    if not all(text.strip() for text in texts):
        raise InputError("a range is empty; for every hole, write any")
    ranges = np.array([parse_range(text) for text in texts or ("any", "any")])
    ranges *= possible_holes(board)
    for ordinal, weights in zip(ORDINALS, ranges, strict=True):
        if not weights.any():
            raise InputError(f"the {ordinal} range has no hole that the board leaves possible")
    if not (ranges[0] > 0) @ facing(ranges[1] > 0):
        raise InputError("every hole of the first range shares a card with all of the second's")
    first, second = ranges / ranges.sum(axis=1, keepdims=True)
    if first @ facing(second) < LEAST_MEETING:
        raise InputError(
            "nearly all the weight of one range is on holes that share a card with the other's, "
            "and the rest is too little to solve for; leave those holes out"
        )
    return ranges
