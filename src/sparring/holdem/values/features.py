"""What the value network sees of the start of a turn.

It never sees a card. Everything is relative to the two ranges, so that one solved spot says much
about spots on other boards.
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.ranges import possible_holes
from sparring.holdem.values.equities import HOLDS, POWERS, RankedRunouts
from sparring.kernels.arrays import Array, Floats

BIN_EDGES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)  # of equity
BINS, BLOCKERS = len(BIN_EDGES) + 1, 3
HOLE_FEATURES = 2 * POWERS + 1 + BLOCKERS
SPOT_FEATURES = 2 * (BINS + POWERS) + 3
FLOOR = 1e-3  # of a range is spread over all holes, so that each has an equity and a value
USUAL_BLOCKED = 91 / 1128  # of an even range
DEEPEST = 40  # pots; no label's tree reaches further


class TurnSpots(NamedTuple):
    """S spots on one board."""

    board: Array
    ranges: Array  # [seat, S, 1326], on any scale
    pots_behind: Array  # [S], the stack over the pot
    first: int  # the seat that acts first


class Features(NamedTuple):
    """For one seat, and the H holes that the board leaves possible."""

    holes: Floats  # [S, H, HOLE_FEATURES]
    spots: Floats  # [S, SPOT_FEATURES]


def floored(ranges: Array, board: Array) -> Floats:
    """Each sums to 1, and has every hole that is possible."""
    possible = possible_holes(board).astype(np.float32)
    weights = (ranges * possible).astype(np.float32)
    weights /= np.maximum(weights.sum(axis=-1, keepdims=True), np.float32(1e-30))
    weights += FLOOR * possible / possible.sum()
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def blocked(weights: Floats, holds: Floats = HOLDS) -> Floats:
    """[..., holes]: for each hole, the weight of those that share a card with it."""
    return np.asarray(weights @ holds @ holds.T - weights)


class SpotFeatures:
    def __init__(self, runouts: RankedRunouts, spots: TurnSpots) -> None:
        ranges, is_possible = floored(spots.ranges, spots.board), possible_holes(spots.board)
        self._spots, self._moments = spots, runouts.moments(spots.board, ranges)
        self._ranges, self._holds = ranges[..., is_possible], HOLDS[is_possible]

    def of(self, seat: int) -> Features:
        powers, products = self._moments
        against_theirs, against_own = powers[:, 1 - seat], powers[:, seat]
        covariance = products - against_theirs[0] * against_own[0]
        columns = [*_scaled(against_theirs), *_scaled(against_own), 16 * covariance]
        columns += self._blockers(seat)
        behind = np.minimum(self._spots.pots_behind, DEEPEST)
        table = [
            np.log1p(behind) / 2,
            2 / (1 + behind),
            np.full(len(behind), seat == self._spots.first),
        ]
        shapes = [self._shape(seat), self._shape(1 - seat), np.transpose(table)]
        return Features(np.stack(columns, axis=-1), np.hstack(shapes, dtype=np.float32))

    def _blockers(self, seat: int) -> list[Floats]:
        """How much a hole blocks of the opponent's range, and of its strong and its weak end."""
        powers, theirs = self._moments.powers[:, seat], self._ranges[1 - seat]
        parts = np.stack([theirs, theirs * powers[2], theirs * powers[5]])
        parts /= np.maximum(parts.sum(axis=-1, keepdims=True), np.float32(1e-30))
        return [*(8 * (blocked(parts, self._holds) - np.float32(USUAL_BLOCKED)))]

    def _shape(self, seat: int) -> Array:
        """[S, BINS + POWERS]: how a seat's range fares against the other's."""
        powers, weights = self._moments.powers[:, 1 - seat], self._ranges[seat]
        above = [((powers[0] > edge) * weights).sum(axis=1) for edge in BIN_EDGES]
        histogram = -np.diff(above, axis=0, prepend=1, append=0)
        means = np.einsum("psh,sh->ps", powers, weights)
        return np.asarray(np.sqrt(np.maximum(np.vstack([histogram, means]), 0)).T * 2 - 1)


def _scaled(powers: Floats) -> list[Floats]:
    mean, square, *higher = powers
    deviation = np.sqrt(np.maximum(square - mean * mean, 0))
    return [4 * mean - 2, 6 * deviation, *(2 * np.sqrt(power) for power in higher)]
