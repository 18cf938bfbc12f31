"""Random numbers that belong to a game, and not to the batch that it is played in."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sparring.kernels.arrays import Array

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


class Draws:
    """An endless series of numbers in [0, 1) for each of B games, by SplitMix64."""

    def __init__(self, states: Array) -> None:
        self._states = states  # [B] uint64

    @classmethod
    def seeded(cls, seed: Sequence[int], games: ArrayLike) -> Self:
        """A game's series depends only on the seed and on its own entry in `games`."""
        start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        return cls(_mixed(start + np.asarray(games, np.uint64) * GOLDEN_GAMMA))

    def next(self, rows: Array) -> Array:
        """One number for each of those games."""
        self._states[rows] += GOLDEN_GAMMA
        return _as_share(_mixed(self._states[rows]))


def hashed(words: Array) -> Array:
    """A number in [0, 1) for each 64-bit word."""
    return _as_share(_mixed(words + GOLDEN_GAMMA))


def _mixed(words: Array) -> Array:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ words >> shift) * np.uint64(factor)
    return np.asarray(words ^ words >> 31)


def _as_share(words: Array) -> Array:
    return np.asarray((words >> 11) / 2**53)
