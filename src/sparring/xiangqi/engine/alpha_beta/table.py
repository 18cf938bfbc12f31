"""The transposition table, which threads share without a lock.

An entry is two words: its data, and its key xor its data. So a torn one matches no key.
"""

import numpy as np

from sparring.kernels.arrays import Array, untouched_zeros
from sparring.kernels.compiled import kernel
from sparring.kernels.prefetch import prefetch

ENTRY_BYTES = 16
UPPER, LOWER, EXACT = 1, 2, 3  # what a stored score is of the true one
# The data's fields, by their lowest bit. Scores are stored with an offset.
MOVE, SCORE, STATIC, DEPTH, BOUND, WAS_PV, AGE = 0, 13, 29, 45, 53, 55, 56
OFFSET, AGES = 2**15, 2**7
KEPT_DEPTH = 3  # an entry of this search gives way only to one that is nearly as deep


def new_table(megabytes: int, *, on_the_clock: bool = False) -> Array:
    """The most entries that fit, to a power of two. If there is time, its pages are touched now."""
    entries = 1 << (megabytes * 2**20 // ENTRY_BYTES).bit_length() - 1
    if on_the_clock:
        return untouched_zeros(2 * entries, np.int64).reshape(entries, 2)
    return np.full((entries, 2), 0, np.int64)


@kernel
def expect(table: Array, key: int) -> None:
    """Have the position's entry fetched from memory, while other work goes on."""
    prefetch(table, 2 * (key & (len(table) - 1)))


@kernel
def probe(table: Array, key: int) -> int:
    """The position's data, or 0."""
    entry = table[key & (len(table) - 1)]
    data: int = entry[0]
    return data if entry[1] ^ data == key else 0


@kernel
def store(table: Array, key: int, data: int) -> None:
    entry = table[key & (len(table) - 1)]
    old = entry[0]
    if old >> AGE != data >> AGE or depth_in(data) + KEPT_DEPTH >= depth_in(old):
        entry[0], entry[1] = data, key ^ data


@kernel
def packed(move: int, score: int, static: int, depth: int, bound: int) -> int:
    scores = (score + OFFSET) << SCORE | (static + OFFSET) << STATIC
    return move | scores | depth << DEPTH | bound << BOUND


@kernel
def move_in(data: int) -> int:
    return data & (1 << SCORE) - 1


@kernel
def score_in(data: int) -> int:
    return (data >> SCORE & 0xFFFF) - OFFSET


@kernel
def static_in(data: int) -> int:
    return (data >> STATIC & 0xFFFF) - OFFSET


@kernel
def depth_in(data: int) -> int:
    return data >> DEPTH & 0xFF


@kernel
def bound_in(data: int) -> int:
    return data >> BOUND & 3


@kernel
def was_pv(data: int) -> bool:
    return bool(data >> WAS_PV & 1)
