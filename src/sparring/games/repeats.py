"""Finds what a batch holds more than once."""

import numpy as np

from sparring.kernels.arrays import Array, Ints
from sparring.kernels.compiled import kernel

EMPTY = -1
MIXER = 0x2545F4914F6CDD1D  # odd, so that a product's upper bits depend on the whole word


def distinct(keys: Array) -> tuple[Ints, Ints]:
    """Where each key first stands, in that order, and each element's place in that list.

    A key is an integer, or a row of them.
    """
    words = np.ascontiguousarray(keys if keys.ndim == 2 else keys[:, None], np.int64)
    first, places = np.empty((2, len(keys)), np.int32)
    bits = len(keys).bit_length()
    slots = np.full(2 << bits, EMPTY, np.int32)
    return first[: _number(words, slots, 63 - bits, first, places)], places


@kernel
def _number(keys: Array, slots: Ints, shift: int, first: Ints, places: Ints) -> int:
    """`slots` is an open hash table of places, at most half full."""
    count, mask = 0, len(slots) - 1
    for index, key in enumerate(keys):
        slot = _hashed(key) >> shift & mask
        while slots[slot] != EMPTY and _differ(keys[first[slots[slot]]], key):
            slot = slot + 1 & mask
        if slots[slot] == EMPTY:
            slots[slot], first[count] = count, index
            count += 1
        places[index] = slots[slot]
    return count


@kernel
def _hashed(key: Array) -> int:
    mixed = 0
    for word in key:
        mixed = (mixed >> 32 ^ mixed ^ word) * MIXER
    return mixed


@kernel
def _differ(key: Array, other: Array) -> bool:
    bits = 0
    for index, word in enumerate(key):
        bits |= word ^ other[index]
    return bits != 0
