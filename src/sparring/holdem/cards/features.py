"""What the card model's network is told about the visible cards on the flop or the turn."""

import math

import numpy as np

from sparring.holdem.cards.deck import (
    CATEGORY_SHIFT,
    COUNTS,
    STRAIGHTS,
    TOPS,
    any_suit,
    board_size,
    mask_of,
    ranks_in,
    strength,
)
from sparring.holdem.cards.equity import standing
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import kernel

STEPS = 16

# Where the groups of features begin.
F_TURN, F_STANDING = 0, 1
F_STEPS = F_STANDING + 2
F_CATEGORIES = F_STEPS + STEPS  # the hand's, then the board's
F_RANKS = F_CATEGORIES + 2 * 9  # high hole card, low hole card, board
F_SUITS = F_RANKS + 3 * 13  # in the hole x on the board
F_FLUSH_HEIGHT = F_SUITS + 3 * 5
F_STRAIGHTS = F_FLUSH_HEIGHT + 1  # ranks that would give one: the hand, the board
F_OVERCARDS = F_STRAIGHTS + 2
NUM_CARD_FEATURES = F_OVERCARDS + 2


def card_features(visible_cards: Array) -> Floats:
    features = np.zeros((len(visible_cards), NUM_CARD_FEATURES), np.float32)
    _describe(visible_cards, features)
    return features


@kernel
def _describe(visible_cards: Array, features: Floats) -> None:
    for row in range(len(visible_cards)):
        visible, out = visible_cards[row], features[row]
        hole, board = mask_of(visible, 0, 2), mask_of(visible, 2, 7)
        now = standing(hole, board)
        out[F_TURN] = board_size(visible) - 3
        out[F_STANDING], out[F_STANDING + 1] = 4 * now - 2, -0.5 * math.log(1.005 - now)
        for step in range(STEPS):
            out[F_STEPS + step] = min(max(now * STEPS - step, 0), 1) - 0.5
        out[F_CATEGORIES + (strength(hole | board) >> CATEGORY_SHIFT)] = 1
        out[F_CATEGORIES + 9 + (strength(board) >> CATEGORY_SHIFT)] = 1
        out[F_RANKS + max(visible[0], visible[1]) // 4] = 1
        out[F_RANKS + 13 + min(visible[0], visible[1]) // 4] = 1
        for index in range(2, 2 + board_size(visible)):
            out[F_RANKS + 26 + visible[index] // 4] += 1
        _describe_draws(hole, board, out)


@kernel
def _describe_draws(hole: int, board: int, out: Floats) -> None:
    for suit in range(4):
        mine, common = ranks_in(hole, suit), ranks_in(board, suit)
        out[F_SUITS + 5 * COUNTS[mine] + min(COUNTS[common], 4)] += 1
        if mine and COUNTS[mine | common] >= 4:
            out[F_FLUSH_HEIGHT] = math.log2(TOPS[1, mine]) / 12
    for rank in range(13):
        out[F_STRAIGHTS] += STRAIGHTS[any_suit(hole | board) | 1 << rank] > 0
        out[F_STRAIGHTS + 1] += STRAIGHTS[any_suit(board) | 1 << rank] > 0
        if any_suit(hole) >> rank & 1:
            out[F_OVERCARDS] += 1 << rank > any_suit(board)
            out[F_OVERCARDS + 1] += COUNTS[any_suit(board) >> rank] / 4
    out[F_STRAIGHTS] = min(out[F_STRAIGHTS], 3)
