"""How holes fare against a range when the cards are run out."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES, HOLES, UNSEEN
from sparring.holdem.cards.ranges import HOLE_NUMBERS
from sparring.holdem.solver.boards import Boards, rank_boards
from sparring.holdem.solver.runouts import CARDS_IN_HOLES, EVERY_HOLE
from sparring.holdem.solver.terminals import (
    Scratch,
    Terminals,
    matchup_on,
    new_scratch,
    score_showdowns,
)
from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import rare_kernel
from sparring.kernels.lanes import LANES


def every_runout(board: Array) -> Array:
    """[R, the cards to come]."""
    deck, missing = np.setdiff1d(np.arange(UNSEEN), board), BOARD_SIZES[-1] - len(board)
    return np.array([*itertools.combinations(deck.tolist(), missing)], np.intp)


class Showdowns:
    def __init__(
        self, board: Array, runouts: Array, holes: Sequence[Array] = (EVERY_HOLE, EVERY_HOLE)
    ) -> None:
        """`runouts` are all of them, or an even sample. `holes` are ours and the opponent's."""
        count, missing = runouts.shape
        self._boards = rank_boards(np.hstack([np.tile(board, (count, 1)), runouts]), holes)
        unseen = UNSEEN - len(board)
        unblocked = math.comb(unseen - CARDS_IN_HOLES, missing) / math.comb(unseen, missing)
        self._count = count * unblocked

    def edges(self, theirs: Array) -> Array:
        """For each of `HOLES`: the mean weight that it beats, less that which beats it."""
        width, rows = self._boards.copies.shape[2], np.arange(LANES, dtype=np.int32)
        sure, at_stake = np.zeros((2, LANES), np.float32), np.ones((2, LANES), np.float32)
        showdowns = Terminals(rows, np.stack([rows, rows]), sure, at_stake)
        work, totals = np.zeros((LANES, width), np.float32), np.zeros(len(HOLES))
        scale = theirs.sum() or 1.0
        _add_up(self._boards, showdowns, theirs / scale, work, new_scratch(width), totals)
        return np.asarray(totals * scale / self._count)


@rare_kernel
def _add_up(
    boards: Boards,
    showdowns: Terminals,
    theirs: Array,
    work: Floats,
    scratch: Scratch,
    totals: Array,
) -> None:
    no_twins = boards.copies[0, 0][:0]
    for board in range(len(boards.counts)):
        matchup = matchup_on(boards, board, 0, no_twins)
        for column, cards in enumerate(matchup.their_cards):
            work[0, column] = theirs[HOLE_NUMBERS[cards[0], cards[1]]]
        score_showdowns(showdowns, matchup, work, scratch)
        for column, cards in enumerate(matchup.cards):
            totals[HOLE_NUMBERS[cards[0], cards[1]]] += work[0, column]
