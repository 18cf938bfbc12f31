"""Counts how each kind of hole fares against each other over every board, and rewrites the table
that the package holds. It takes about half a minute."""

import itertools

import numba
import numpy as np

from sparring.holdem.cards.deck import BITS, HOLES, SUIT, strength
from sparring.holdem.cards.equity import HOLE_MASKS
from sparring.holdem.cards.kinds import EDGES_FILE, KINDS, NUM_KINDS, PAIRINGS
from sparring.kernels.arrays import Array

BOARDS_A_DEAL = 1_712_304  # five of the 48 cards that two holes leave


def unlike_boards() -> tuple[Array, Array]:
    """One mask for all the boards that differ only in the names of suits, and their number."""
    cards = np.fromiter(itertools.combinations(range(52), 5), (np.uint8, 5))
    shifts = 16 * np.arange(4)
    suits = np.sort(BITS[cards].sum(axis=1)[:, None] >> shifts & SUIT)
    return np.unique((suits << shifts).sum(axis=1), return_counts=True)


@numba.njit
def add_wins(board: int, weight: int, wins: Array) -> None:
    holes = np.flatnonzero(HOLE_MASKS & board == 0)
    strengths = np.array([strength(HOLE_MASKS[hole] | board) for hole in holes])
    order = np.argsort(strengths)
    weaker = np.zeros(NUM_KINDS, np.int32)
    by_card = np.zeros((52, NUM_KINDS), np.int32)
    counted = 0
    for place in order:
        while strengths[order[counted]] < strengths[place]:
            other = holes[order[counted]]
            weaker[KINDS[other]] += 1
            by_card[HOLES[other, 0], KINDS[other]] += 1
            by_card[HOLES[other, 1], KINDS[other]] += 1
            counted += 1
        hole = holes[place]
        own, high, low = wins[KINDS[hole]], by_card[HOLES[hole, 0]], by_card[HOLES[hole, 1]]
        for kind in range(NUM_KINDS):
            own[kind] += weight * (weaker[kind] - high[kind] - low[kind])


if __name__ == "__main__":
    wins = np.zeros((NUM_KINDS, NUM_KINDS), np.int64)
    for board, weight in zip(*unlike_boards(), strict=True):
        add_wins(board, weight, wins)
    np.save(EDGES_FILE, ((wins - wins.T) / PAIRINGS / BOARDS_A_DEAL).astype(np.float32))
