"""How each hole's equity on a turn is spread over the rivers, against many ranges at once."""

import functools
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import HOLES, UNSEEN
from sparring.holdem.cards.ranges import HOLE_NUMBERS, possible_holes
from sparring.holdem.solver.boards import END, WEAKER, Boards, in_whole_lanes, rank_boards
from sparring.holdem.solver.showdowns import every_runout
from sparring.holdem.solver.terminals import Scratch, matchup_on, new_scratch, score_equities
from sparring.kernels.arrays import Array, Floats, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, if_above, load, spread, store

POWERS = 6  # of an equity e: e, e², e⁴, e¹⁶, e⁶⁴ and (1 - e)⁴
RIVERS_A_HOLE, RUNOUTS_A_DEAL = 46, 990
LEAST_BASE = 1e-4  # a power of less would be a denormal, and slow
HOLDS = (HOLES[:, :, None] == np.arange(UNSEEN)).any(axis=1).astype(np.float32)  # [1326, 52]


class Moments(NamedTuple):
    """Means over the rivers, for each of H holes in S spots."""

    powers: Floats  # [POWERS, seat, S, H], of its equity against that seat's range
    products: Floats  # [S, H], of its equities against the two


class _Sums(NamedTuple):
    """The lanes hold the first seat's S ranges, and then the second's: R in all, when padded."""

    ranges: Floats  # [1326, R]
    equities: Floats  # [W, R + LANES], on one river
    totals: Floats  # [1326, POWERS * R + S], the products last


class RankedRunouts:
    """Every way that a flop or a turn can be run out."""

    def __init__(self, board: Array) -> None:
        self.board, self._runouts = board, every_runout(board)
        holes = np.flatnonzero(possible_holes(board))
        cards = np.hstack([np.tile(board, (len(self._runouts), 1)), self._runouts])
        self._boards = rank_boards(cards, [holes, holes])

    def moments(self, turn: Array, ranges: Array) -> Moments:
        """`turn` has four cards, and `ranges` are [seat, S, 1326]. The holes are those that it
        leaves possible."""
        rivers = np.flatnonzero((self._runouts == turn[-1]).any(axis=1) | (len(self.board) == 4))
        spots, width = ranges.shape[1], self._boards.copies.shape[2]
        lanes = in_whole_lanes(2 * spots)
        sums = _Sums(
            ranges=aligned_zeros((len(HOLES), lanes), np.float32),
            equities=aligned_zeros((width, lanes + LANES), np.float32),
            totals=aligned_zeros((len(HOLES), POWERS * lanes + in_whole_lanes(spots)), np.float32),
        )
        sums.ranges[:, : 2 * spots] = ranges.reshape(2 * spots, -1).T
        _add_rivers(self._boards, rivers, spots, sums, new_scratch(width))
        means = np.ascontiguousarray(sums.totals[possible_holes(turn)].T)
        means /= RIVERS_A_HOLE
        powers = means[: POWERS * lanes].reshape(POWERS, lanes, -1)[:, : 2 * spots]
        return Moments(powers.reshape(POWERS, 2, spots, -1), means[POWERS * lanes :][:spots])

    @functools.cached_property
    def edges(self) -> Floats:
        """[1326, 1326], on a flop: how often one hole beats another, less how often it loses."""
        counts = np.zeros((len(HOLES), len(HOLES)), np.int16)
        _count_wins(self._boards, np.zeros(len(HOLES), np.int16), counts)
        can_meet = HOLDS @ HOLDS.T == 0
        return np.asarray((counts - counts.T) * can_meet / np.float32(RUNOUTS_A_DEAL))


@rare_kernel
def _add_rivers(boards: Boards, rivers: Array, spots: int, sums: _Sums, scratch: Scratch) -> None:
    lanes, no_twins = sums.ranges.shape[1], boards.copies[0, 0][:0]
    for river in rivers:
        matchup = matchup_on(boards, river, 0, no_twins)
        for lane in range(0, lanes, LANES):
            for column, cards in enumerate(matchup.cards):
                reach = load(sums.ranges, HOLE_NUMBERS[cards[0], cards[1]], lane)
                store(scratch.reach, column, 0, reach)
            score_equities(matchup, scratch)
            for column in range(len(matchup.cards)):
                store(sums.equities, column, lane, load(scratch.values, column, 0))
        for column, cards in enumerate(matchup.cards):
            _add_hole(sums, column, HOLE_NUMBERS[cards[0], cards[1]], spots)


@kernel
def _add_hole(sums: _Sums, column: int, hole: int, spots: int) -> None:
    lanes, totals = sums.ranges.shape[1], sums.totals
    for lane in range(0, lanes, LANES):
        equity = load(sums.equities, column, lane)
        fourth = _to_the_fourth(equity)
        sixteenth = _to_the_fourth(fourth)
        _add(totals, hole, lane, equity)
        _add(totals, hole, lanes + lane, equity * equity)
        _add(totals, hole, 2 * lanes + lane, fourth)
        _add(totals, hole, 3 * lanes + lane, sixteenth)
        _add(totals, hole, 4 * lanes + lane, _to_the_fourth(sixteenth))
        _add(totals, hole, 5 * lanes + lane, _to_the_fourth(spread(1) - equity))
    for spot in range(0, spots, LANES):
        product = load(sums.equities, column, spot) * load(sums.equities, column, spots + spot)
        _add(totals, hole, POWERS * lanes + spot, product)


@kernel
def _add(totals: Floats, row: int, column: int, term: Lanes) -> None:
    store(totals, row, column, load(totals, row, column) + term)


@kernel
def _to_the_fourth(base: Lanes) -> Lanes:
    base = if_above(base, spread(LEAST_BASE), base, spread(LEAST_BASE))
    square = base * base
    return square * square


@rare_kernel
def _count_wins(boards: Boards, ranks: Array, counts: Array) -> None:
    """A hole that the board blocks ranks above all, so that nothing is counted as beating it."""
    for board in range(len(boards.counts)):
        cards, runs = boards.cards[board, 0][: boards.counts[board, 0]], boards.runs[board, 0]
        ranks[:] = len(ranks)
        run = 0
        for column in range(len(cards)):
            run += column == runs[run, END]
            ranks[HOLE_NUMBERS[cards[column, 0], cards[column, 1]]] = runs[run, WEAKER]
        for hole, rank in enumerate(ranks):
            if rank < len(ranks):
                wins = counts[hole]
                for other in range(len(ranks)):
                    wins[other] += ranks[other] < rank
