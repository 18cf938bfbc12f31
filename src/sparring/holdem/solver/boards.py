"""Each seat's holes on each of many boards, from the weakest up. Those are an array's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import BITS, HOLES, strength
from sparring.holdem.cards.equity import HOLE_MASKS
from sparring.holdem.cards.ranges import HOLE_NUMBERS
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES

HOLE_BITS = 11  # a key is a hole's strength, and then its number
HOLE_PART = 2**HOLE_BITS - 1
BLOCKED = 2**62  # the key of a hole that holds a card of the board
END, WEAKER, NO_STRONGER = range(3)  # of a run
BOARDS_AT_ONCE = 64


class Boards(NamedTuple):
    """B boards of W columns. Column W is spare, and stands for a hole that a range lacks."""

    counts: Array  # [B, seat], of holes
    cards: Array  # [B, seat, W, 2]
    copies: Array  # [B, seat, W], the opponent's column for the same hole
    # [B, seat, W, 3], for each run of holes that tie: where it ends, and how many of the
    # opponent's holes are weaker, and no stronger.
    runs: Array

    def holes(self, board: int, seat: int) -> Array:
        """By column, as indices into `HOLES`."""
        return np.asarray(HOLE_NUMBERS[*self.cards[board, seat, : self.counts[board, seat]].T])


@kernel
def in_whole_lanes(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


def rank_boards(cards: Array, holes: Sequence[Array]) -> Boards:
    """`cards` is [B, up to 5], and `holes` are each seat's."""
    masks = np.bitwise_or.reduce(BITS[cards], axis=1)
    shape = len(masks), 2, in_whole_lanes(max(map(len, holes)))
    boards = Boards(
        counts=np.zeros(shape[:2], np.int64),
        cards=np.zeros((*shape, 2), np.uint8),
        copies=np.zeros(shape, np.int16),
        runs=np.zeros((*shape, 3), np.int16),
    )
    columns, are_same = np.zeros(len(HOLES), np.int16), np.array_equal(holes[0], holes[1])
    for first in range(0, len(masks), BOARDS_AT_ONCE):
        some = masks[first : first + BOARDS_AT_ONCE]
        keys = np.full((len(some), *shape[1:]), BLOCKED)
        for seat, own in enumerate(holes):
            if seat and are_same:
                keys[:, seat] = keys[:, 0]
            else:
                _write_keys(some, own, keys, seat)
                keys[:, seat].sort()
        _describe(boards, first, keys, columns)
    return boards


@rare_kernel
def _write_keys(masks: Array, holes: Array, keys: Array, seat: int) -> None:
    for board, mask in enumerate(masks):
        for index, hole in enumerate(holes):
            if not HOLE_MASKS[hole] & mask:
                keys[board, seat, index] = strength(HOLE_MASKS[hole] | mask) << HOLE_BITS | hole


@rare_kernel
def _describe(boards: Boards, first: int, keys: Array, columns: Array) -> None:
    spare = keys.shape[2]
    for index in range(len(keys)):
        for seat in range(2):
            board = first + index
            own = keys[index, seat][: _count_unblocked(keys[index, seat])]
            theirs = keys[index, 1 - seat][: _count_unblocked(keys[index, 1 - seat])]
            boards.counts[board, seat] = len(own)
            for key in own:
                columns[key & HOLE_PART] = spare
            for column, key in enumerate(theirs):
                columns[key & HOLE_PART] = column
            for column, key in enumerate(own):
                hole = key & HOLE_PART
                boards.cards[board, seat, column, 0] = HOLES[hole, 0]
                boards.cards[board, seat, column, 1] = HOLES[hole, 1]
                boards.copies[board, seat, column] = columns[hole]
            _find_runs(own, theirs, boards.runs[board, seat])


@kernel
def _count_unblocked(keys: Array) -> int:
    count = len(keys)
    while count and keys[count - 1] == BLOCKED:
        count -= 1
    return count


@kernel
def _find_runs(own: Array, theirs: Array, runs: Array) -> None:
    run = end = passed = 0
    while end < len(own):
        level = own[end] >> HOLE_BITS
        while end < len(own) and own[end] >> HOLE_BITS == level:
            end += 1
        runs[run, END] = end
        while passed < len(theirs) and theirs[passed] >> HOLE_BITS < level:
            passed += 1
        runs[run, WEAKER] = passed
        while passed < len(theirs) and theirs[passed] >> HOLE_BITS == level:
            passed += 1
        runs[run, NO_STRONGER] = passed
        run += 1
