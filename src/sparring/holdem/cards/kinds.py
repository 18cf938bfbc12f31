"""The 169 kinds of hole, such as AKs. Before the flop, holes of one kind differ in nothing."""

import functools
from pathlib import Path

import numpy as np

from sparring.holdem.cards.deck import HOLES, RANKS, SUITS, UNSEEN
from sparring.kernels.arrays import Array, Floats

NUM_KINDS = len(RANKS) ** 2
EDGES_FILE = Path(__file__).with_name("preflop_edges.npy")  # written by scripts/preflop_edges.py


def kinds_of(cards: Array) -> Array:
    """Of each row's first two: 13 * high + low if suited, and 13 * low + high if not."""
    low, high = np.sort(cards[:, :2] // len(SUITS)).astype(np.intp).T
    suited = cards[:, 0] % len(SUITS) == cards[:, 1] % len(SUITS)
    return np.asarray(np.where(suited, len(RANKS) * high + low, len(RANKS) * low + high))


def _pairings() -> Floats:
    by_card = np.zeros((NUM_KINDS, UNSEEN), np.float32)
    np.add.at(by_card, (KINDS[:, None], HOLES), 1)
    return np.asarray(np.outer(COUNTS, COUNTS) - by_card @ by_card.T + np.diag(COUNTS))


KINDS = kinds_of(HOLES)
EXAMPLES = np.unique(KINDS, return_index=True)[1]  # a hole of each kind
COUNTS = np.bincount(KINDS).astype(np.float32)
PAIRINGS = _pairings()  # [kinds, kinds]: the ways to deal a hole of each
MEETINGS = PAIRINGS / COUNTS[:, None]  # how many holes of the second kind fit one of the first


@functools.cache
def preflop_edges() -> Floats:
    """[kinds, kinds], exact: how often the first wins at a showdown, less how often it loses."""
    return np.asarray(np.load(EDGES_FILE))
