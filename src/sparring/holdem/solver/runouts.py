"""The boards that a spot can come to, street by street. Of alike cards, only the first is dealt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES, HOLES, SUITS, UNSEEN
from sparring.holdem.cards.ranges import HOLE_NUMBERS, possible_holes
from sparring.holdem.solver.boards import Boards, rank_boards
from sparring.holdem.solver.suits import Alike, after_card, first_twins, renamed_holes, swapped
from sparring.kernels.arrays import Array, offsets
from sparring.kernels.compiled import kernel, rare_kernel

CARDS_IN_HOLES = 4
EVERY_HOLE = np.arange(len(HOLES))


class Deals(NamedTuple):
    """How the B boards of a street are linked to other streets.

    Holes that alike suits turn into each other are twins. Their values are kept equal to the last
    bit, so they play alike, and a board can stand for those like it.
    """

    boards: Boards
    chances: Array  # [B], of its last card or one like it, once both holes are known
    children: Array  # [B + 1], where its boards begin on the next street
    has_twins: Array  # [B]
    twins: Array  # [B, seat, W], the column of each hole's first twin, which may be itself
    twin_counts: Array  # [B, seat, W], how many holes have this one as their first twin
    parents: Array  # [B, seat, W], the column of its first twin on the street before


class _Deal(NamedTuple):
    cards: tuple[int, ...]  # since the spot began
    alike: Alike  # after them
    parent: int
    stands_for: int  # so many cards


class Runout(NamedTuple):
    """Where the solver has the cards that were really dealt."""

    boards: list[int]  # by street, from the trunk's
    holes: Array  # what each of `HOLES` is called there


class Runouts:
    def __init__(self, board: Array, ranges: Array, alike: Alike, streets: int = 3) -> None:
        """It goes on to the river, or for so many streets."""
        self.board, self.alike = board, alike
        self._holes = [np.flatnonzero(weights * possible_holes(board)) for weights in ranges]
        self._deals = [[_Deal((), alike, 0, 1)]]
        for _ in range(min(BOARD_SIZES[-1] - len(board), streets - 1)):
            self._deals.append(self._next_street(self._deals[-1]))
        self._numbers = {
            deal.cards: number for street in self._deals for number, deal in enumerate(street)
        }
        self.streets: list[Deals] = []
        for depth in range(len(self._deals)):
            self.streets.append(self._linked(depth))

    def last_cards(self, depth: int) -> Array:
        return np.array([deal.cards[-1] for deal in self._deals[depth]])

    def find(self, dealt: Sequence[int]) -> Runout:
        names, boards = np.arange(UNSEEN), [0]
        for depth, card in enumerate(dealt):
            before = self._deals[depth][boards[-1]]
            suit = int(names[card]) % len(SUITS)
            names = swapped(suit, before.alike[suit])[names]
            boards.append(self._numbers[*before.cards, int(names[card])])
        return Runout(boards, renamed_holes(names) if dealt else EVERY_HOLE)

    def _next_street(self, street: list[_Deal]) -> list[_Deal]:
        deals = []
        for parent, deal in enumerate(street):
            seen = {*self.board.tolist(), *deal.cards}
            afters = [after_card(deal.alike, suit) for suit in range(len(SUITS))]
            for card in range(UNSEEN):
                suit = card % len(SUITS)
                if card not in seen and (count := deal.alike.count(suit)):
                    deals.append(_Deal((*deal.cards, card), afters[suit], parent, count))
        return deals

    def _linked(self, depth: int) -> Deals:
        street = self._deals[depth]
        cards = np.array([(*self.board.tolist(), *deal.cards) for deal in street], np.intp)
        boards = rank_boards(cards, self._holes)
        unseen = UNSEEN - CARDS_IN_HOLES - (cards.shape[1] - 1)
        later = self._deals[depth + 1] if depth + 1 < len(self._deals) else []
        later_parents = np.array([deal.parent for deal in later], np.intp)
        shape = boards.copies.shape
        deals = Deals(
            boards,
            chances=np.array([deal.stands_for / unseen for deal in street], np.float32),
            children=offsets(np.bincount(later_parents, minlength=len(street))),
            has_twins=np.array([len({*deal.alike}) < len(SUITS) for deal in street]),
            twins=np.zeros(shape, np.int16),
            twin_counts=np.zeros(shape, np.uint8),
            parents=np.full(shape, shape[2], np.int16),
        )
        kinds = [*dict.fromkeys(deal.alike for deal in street)]
        kind_numbers = np.array([kinds.index(deal.alike) for deal in street])
        columns = np.zeros(len(HOLES), np.int16)
        _find_twins(deals, np.array([*map(first_twins, kinds)]), kind_numbers, columns)
        if depth:
            _find_parents(deals, self.streets[depth - 1], columns)
        return deals


@rare_kernel
def _find_twins(deals: Deals, first_holes: Array, kinds: Array, columns: Array) -> None:
    boards = deals.boards
    for board, kind in enumerate(kinds):
        for seat in range(2):
            for column in range(boards.counts[board, seat]):
                columns[_hole(boards, board, seat, column)] = column
            for column in range(boards.counts[board, seat]):
                twin = columns[first_holes[kind, _hole(boards, board, seat, column)]]
                deals.twins[board, seat, column] = twin
                deals.twin_counts[board, seat, twin] += 1


@rare_kernel
def _find_parents(deals: Deals, before: Deals, columns: Array) -> None:
    for parent in range(len(before.chances)):
        for seat in range(2):
            for column in range(before.boards.counts[parent, seat]):
                hole = _hole(before.boards, parent, seat, column)
                columns[hole] = before.twins[parent, seat, column]
            for board in range(before.children[parent], before.children[parent + 1]):
                for column in range(deals.boards.counts[board, seat]):
                    hole = _hole(deals.boards, board, seat, column)
                    deals.parents[board, seat, column] = columns[hole]


@kernel
def _hole(boards: Boards, board: int, seat: int, column: int) -> int:
    cards = boards.cards[board, seat, column]
    number: int = HOLE_NUMBERS[cards[0], cards[1]]
    return number
