"""What a value network sees of the start of a flop or a turn.

It never sees a card. Everything is relative to the two ranges, so that one solved spot says much
about spots on other boards.
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES
from sparring.holdem.cards.ranges import HOLDS, facing, floored, possible_holes
from sparring.holdem.rules.betting import Betting
from sparring.holdem.rules.table import SEATS
from sparring.holdem.values.equities import POWERS, RankedRunouts
from sparring.kernels.arrays import Array, Floats, Ints

BIN_EDGES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)  # of equity
BINS, BLOCKERS = len(BIN_EDGES) + 1, 3
HOLE_FEATURES = 2 * POWERS + 1 + BLOCKERS
SPOT_FEATURES = 2 * (BINS + POWERS) + 3
FLOOR = 1e-3  # of a range is spread over all holes, so that each has an equity and a value
USUAL_BLOCKED = 91 / 1128  # of an even range
DEEPEST = 40  # pots; no label's tree reaches further
FLOP_ROUNDS = 2  # of sampled run-outs, behind a flop's features


class Spots(NamedTuple):
    """S starts of a street, on one board."""

    board: Array
    ranges: Array  # [seat, S, 1326], on any scale
    pots_behind: Array  # [S], the stack over the pot
    first: int  # the seat that acts first

    @classmethod
    def at(cls, betting: Betting, states: Ints, board: Array, ranges: Array) -> "Spots":
        stakes, street = betting.stakes(states), BOARD_SIZES.index(len(board))
        behind = (betting.effective_stack - stakes) / (2 * stakes)
        return cls(board, ranges, behind, SEATS.index(betting.table.first_to_act[street]))


class Features(NamedTuple):
    """For one seat, and the H holes that the board leaves possible."""

    holes: Floats  # [S, H, HOLE_FEATURES]
    spots: Floats  # [S, SPOT_FEATURES]


class SpotFeatures:
    def __init__(self, runouts: RankedRunouts, spots: Spots) -> None:
        ranges = floored(spots.ranges.astype(np.float32), spots.board, FLOOR)
        holes = np.flatnonzero(possible_holes(spots.board))
        self._spots, self._moments = spots, runouts.moments(spots.board, ranges)
        self._ranges, self._holds = ranges.take(holes, axis=2), HOLDS.take(holes, axis=0)

    def of(self, seat: int) -> Features:
        powers, products = self._moments
        against_theirs, against_own = powers[:, 1 - seat], powers[:, seat]
        columns = np.empty((HOLE_FEATURES, *products.shape), np.float32)
        _write_scaled(against_theirs, columns[:POWERS])
        _write_scaled(against_own, columns[POWERS : 2 * POWERS])
        columns[2 * POWERS] = 16 * (products - against_theirs[0] * against_own[0])
        columns[-BLOCKERS:] = self._blockers(seat)
        behind = np.minimum(self._spots.pots_behind, DEEPEST)
        table = [
            np.log1p(behind) / 2,
            2 / (1 + behind),
            np.full(len(behind), seat == self._spots.first),
        ]
        shapes = [self._shape(seat), self._shape(1 - seat), np.transpose(table)]
        return Features(np.moveaxis(columns, 0, -1), np.hstack(shapes, dtype=np.float32))

    def _blockers(self, seat: int) -> Floats:
        """How much a hole blocks of the opponent's range, and of its strong and its weak end."""
        powers, theirs = self._moments.powers[:, seat], self._ranges[1 - seat]
        parts = np.vstack([theirs, theirs * powers[2], theirs * powers[5]])
        parts /= np.maximum(parts.sum(axis=1, keepdims=True), np.float32(1e-30))
        unblocked = facing(parts, self._holds).reshape(BLOCKERS, *theirs.shape)
        return np.asarray(8 * (np.float32(1 - USUAL_BLOCKED) - unblocked))

    def _shape(self, seat: int) -> Array:
        """[S, BINS + POWERS]: how a seat's range fares against the other's."""
        powers, weights = self._moments.powers[:, 1 - seat], self._ranges[seat]
        is_above = powers[0] > np.array(BIN_EDGES, np.float32)[:, None, None]
        above = np.vecdot(is_above.astype(np.float32), weights)
        histogram = -np.diff(above, axis=0, prepend=1, append=0)
        means = np.vecdot(powers, weights)
        return np.asarray(np.sqrt(np.maximum(np.vstack([histogram, means]), 0)).T * 2 - 1)


def _write_scaled(powers: Floats, columns: Floats) -> None:
    mean, square = powers[:2]
    columns[0] = 4 * mean - 2
    columns[1] = 6 * np.sqrt(np.maximum(square - mean * mean, 0))
    np.sqrt(powers[2:], out=columns[2:])
    columns[2:] *= 2
