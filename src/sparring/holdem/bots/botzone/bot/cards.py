"""Every hole's strength on a board. A card is 4 * rank + suit."""

import functools
import itertools
from typing import Any, Tuple

import numpy as np

Array = Any  # NumPy had no types for Python 3.6
Board = Tuple[int, ...]

CATEGORY_SHIFT = 26
HOLES: Array = np.array([(high, low) for low, high in itertools.combinations(range(52), 2)])
HOLDS: Array = np.eye(52, dtype=np.float32)[HOLES].sum(axis=1)  # [holes, cards]
DISJOINT: Array = HOLDS @ HOLDS.T == 0

# By a set of ranks: its size, its n highest, and its best straight.
_SETS: Array = np.arange(2**13)
_BITS: Array = _SETS[:, None] >> np.arange(12, -1, -1) & 1
COUNTS: Array = _BITS.sum(axis=1)
TOPS: Array = [(_BITS * (_BITS.cumsum(axis=1) <= n)) @ 2 ** np.arange(12, -1, -1) for n in range(6)]
_RUNS: Array = np.array([0b1000000001111] + [0b11111 << low for low in range(9)])
STRAIGHTS: Array = ((_SETS[:, None] & _RUNS == _RUNS) * np.arange(1, 11)).max(axis=1)


def hole_number(cards: Any) -> int:
    return int((np.sort(cards)[::-1] == HOLES).all(axis=1).argmax())


def by_suit(cards: Any) -> Array:
    """[..., 4], the ranks held in each suit, of cards [..., N]."""
    cards = np.asarray(cards, int)[..., None]
    return ((cards % 4 == np.arange(4)) * 2 ** (cards // 4)).sum(axis=-2)


def possible(board: Board) -> Array:
    return HOLDS[:, list(board)].sum(axis=1) == 0


def strengths(suits: Array) -> Array:
    """Of hands [N, 4], on Sparring's scale."""
    c, d, h, s = suits.T
    flush, ranks = (suits * (COUNTS[suits] >= 5)).max(axis=1), c | d | h | s
    twice = (c & d) | (h & s) | ((c | d) & (h | s))
    thrice, quads = (c & d & (h | s)) | (h & s & (c | d)), c & d & h & s
    kinds = [  # from the weakest up: whether it is held, its main ranks, and its kickers
        (True, TOPS[5][ranks], 0),
        (twice > 0, twice, TOPS[3][ranks ^ twice]),
        (COUNTS[twice] >= 2, TOPS[2][twice], TOPS[1][ranks ^ TOPS[2][twice]]),
        (thrice > 0, thrice, TOPS[2][ranks ^ thrice]),
        (STRAIGHTS[ranks] > 0, STRAIGHTS[ranks], 0),
        (flush > 0, TOPS[5][flush], 0),
        ((thrice > 0) & (COUNTS[twice] >= 2), TOPS[1][thrice], TOPS[1][twice ^ TOPS[1][thrice]]),
        (quads > 0, quads, TOPS[1][ranks ^ quads]),
        (STRAIGHTS[flush] > 0, STRAIGHTS[flush], 0),
    ]
    values = [
        held * (category << CATEGORY_SHIFT | main << 13 | kickers)
        for category, (held, main, kickers) in enumerate(kinds)
    ]
    return np.max(values, axis=0)


@functools.lru_cache(maxsize=4)
def showdowns(board: Board) -> Array:
    """[holes, holes]: 1 where the first is ahead on the board so far, -1 where it is behind, and 0
    for a tie or an impossible pair."""
    mine, live = strengths(by_suit(HOLES) | by_suit(board))[:, None], possible(board)
    ahead = (mine > mine.T) & DISJOINT & live & live[:, None]
    return ahead.view(np.int8) - ahead.T.view(np.int8)


def standings(board: Board) -> Array:
    """Each hole's equity against a random one, if no more cards came."""
    left = 50 - len(board)
    return 0.5 + showdowns(board).sum(axis=1) / (left * (left - 1))
