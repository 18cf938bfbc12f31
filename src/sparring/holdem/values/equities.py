"""How each hole's equity is spread over the cards to come, against many ranges at once."""

import functools
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import HOLES, UNSEEN
from sparring.holdem.cards.ranges import HOLDS, HOLE_NUMBERS, possible_holes
from sparring.holdem.solver.boards import END, WEAKER, Boards, rank_boards
from sparring.holdem.solver.showdowns import every_runout
from sparring.holdem.solver.terminals import Scratch, matchup_on, new_scratch, score_equities
from sparring.kernels.arrays import Array, Floats, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import LANES, Lanes, if_above, load, spread, store

POWERS = 6  # of an equity e: e, e², e⁴, e¹⁶, e⁶⁴ and (1 - e)⁴
SPOTS_AT_ONCE = LANES // 2
RUNOUTS_A_DEAL = 990
LEAST_BASE = 1e-4  # a power of less would be a denormal, and slow


class Moments(NamedTuple):
    """Means over the run-outs, for each of H holes in S spots."""

    powers: Floats  # [POWERS, seat, S, H], of its equity against that seat's range
    products: Floats  # [S, H], of its equities against the two


class _Sums(NamedTuple):
    """The lanes hold the first seat's ranges in four spots, and then the second's."""

    ranges: Floats  # [1326, LANES]
    totals: Floats  # [1326, (POWERS + 1) * LANES], the products last


class RankedRunouts:
    """The ways that a flop or a turn can be run out: all of them, or those given."""

    def __init__(self, board: Array, runouts: Array | None = None) -> None:
        self.board, self._runouts = board, every_runout(board) if runouts is None else runouts
        holes = np.flatnonzero(possible_holes(board))
        cards = np.hstack([np.tile(board, (len(self._runouts), 1)), self._runouts])
        self._boards = rank_boards(cards, [holes, holes])

    @classmethod
    def sampled(cls, flop: Array, rounds: int, rng: np.random.Generator) -> "RankedRunouts":
        """In each round, every card comes once as the turn and once as the river."""
        deck = rng.permutation(np.setdiff1d(np.arange(UNSEEN), flop))
        pairs = [np.column_stack([deck, np.roll(deck, step + 1)]) for step in range(rounds)]
        return cls(flop, np.vstack(pairs))

    def moments(self, board: Array, ranges: Array) -> Moments:
        """On its own board or a later one, whose possible holes they are. `ranges` are
        [seat, S, 1326]."""
        chosen = np.arange(len(self._runouts))
        for card in board[len(self.board) :]:
            chosen = chosen[(self._runouts[chosen] == card).any(axis=1)]
        holes, spots = np.flatnonzero(possible_holes(board)), ranges.shape[1]
        padded = np.pad(ranges, [(0, 0), (0, -spots % SPOTS_AT_ONCE), (0, 0)])
        means = np.empty((POWERS + 1, 2, padded.shape[1], len(holes)), np.float32)
        widths = LANES, (POWERS + 1) * LANES
        sums = _Sums(*(aligned_zeros((len(HOLES), width), np.float32) for width in widths))
        scratch = new_scratch(self._boards.copies.shape[2])
        counts = np.zeros(len(HOLES), np.float32)
        for first in range(0, spots, SPOTS_AT_ONCE):
            sums.ranges[:] = padded[:, first : first + SPOTS_AT_ONCE].reshape(LANES, -1).T
            sums.totals[:], counts[:] = 0, 0
            _add_runouts(self._boards, chosen, sums, counts, scratch)
            _write_means(sums.totals, counts, holes, means, first)
        return Moments(means[:POWERS, :, :spots], means[POWERS, 0, :spots])

    @functools.cached_property
    def edges(self) -> Floats:
        """[1326, 1326], on a flop: how often one hole beats another, less how often it loses."""
        counts = np.zeros((len(HOLES), len(HOLES)), np.int16)
        _count_wins(self._boards, np.zeros(len(HOLES), np.int16), counts)
        can_meet = HOLDS @ HOLDS.T == 0
        return np.asarray((counts - counts.T) * can_meet / np.float32(RUNOUTS_A_DEAL))


@rare_kernel
def _add_runouts(
    boards: Boards, chosen: Array, sums: _Sums, counts: Floats, scratch: Scratch
) -> None:
    no_twins = boards.copies[0, 0][:0]
    for runout in chosen:
        matchup = matchup_on(boards, runout, 0, no_twins)
        for column, cards in enumerate(matchup.cards):
            store(scratch.reach, column, 0, load(sums.ranges, HOLE_NUMBERS[cards[0], cards[1]], 0))
        score_equities(matchup, scratch)
        for column, cards in enumerate(matchup.cards):
            hole = HOLE_NUMBERS[cards[0], cards[1]]
            _add_hole(sums.totals, hole, scratch.values, column)
            counts[hole] += 1


@kernel
def _add_hole(totals: Floats, hole: int, equities: Floats, column: int) -> None:
    equity = load(equities, column, 0)
    fourth = _to_the_fourth(equity)
    sixteenth = _to_the_fourth(fourth)
    _add(totals, hole, 0, equity)
    _add(totals, hole, 1, equity * equity)
    _add(totals, hole, 2, fourth)
    _add(totals, hole, 3, sixteenth)
    _add(totals, hole, 4, _to_the_fourth(sixteenth))
    _add(totals, hole, 5, _to_the_fourth(spread(1) - equity))
    # Only four lanes of this mean anything. The others come from the next row, and there is one.
    _add(totals, hole, POWERS, equity * load(equities, column, SPOTS_AT_ONCE))


@kernel
def _add(totals: Floats, hole: int, moment: int, term: Lanes) -> None:
    store(totals, hole, moment * LANES, load(totals, hole, moment * LANES) + term)


@kernel
def _to_the_fourth(base: Lanes) -> Lanes:
    base = if_above(base, spread(LEAST_BASE), base, spread(LEAST_BASE))
    square = base * base
    return square * square


@rare_kernel
def _write_means(totals: Floats, counts: Floats, holes: Array, means: Floats, first: int) -> None:
    for moment in range(POWERS + 1):
        for lane in range(LANES):
            row = means[moment, lane // SPOTS_AT_ONCE, first + lane % SPOTS_AT_ONCE]
            for column, hole in enumerate(holes):
                row[column] = totals[hole, moment * LANES + lane] / counts[hole]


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
