"""The board's geometry.

A square is 9 * rank + file and a move is 90 * source + target. A board is 90 int8: positive for
the side at rank 0, negative for the other. Move generation and networks see the board turned so
that the side to move is the positive one.
"""

from collections.abc import Callable

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel

FILES, RANKS, SQUARES = 9, 10, 90
NUM_ACTIONS = SQUARES * SQUARES
MAX_MOVES = 128  # a full army has at most 116
SOLDIER, ADVISOR, ELEPHANT, HORSE, CANNON, CHARIOT, GENERAL = range(1, 8)  # cheapest first
KINDS = 7
WORTH = np.array([0, 1, 2, 2, 4, 4.5, 9, 0], np.float32)  # by kind, as players count
ACROSS_RIVER = 45  # the first square of the far half
NOWHERE = -1

LINES = ((1, 0), (-1, 0), (0, 1), (0, -1))
DIAGONALS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
JUMPS = ((2, 1), (2, -1), (-2, 1), (-2, -1), (1, 2), (-1, 2), (1, -2), (-1, -2))


def _shifted(square: int, ranks: int, files: int) -> int:
    rank, file = square // FILES + ranks, square % FILES + files
    return rank * FILES + file if 0 <= rank < RANKS and 0 <= file < FILES else NOWHERE


def in_palace(square: int) -> bool:
    return 0 <= square < 3 * FILES and 3 <= square % FILES <= 5


def _steps(kind: int, square: int) -> list[tuple[int, int]]:
    """A short-range piece's targets, each with the square that must be empty, if any."""
    if kind == SOLDIER:
        ways = [(1, 0), (0, 1), (0, -1)] if square >= ACROSS_RIVER else [(1, 0)]
        steps = [(_shifted(square, *way), NOWHERE) for way in ways]
    elif kind in (ADVISOR, GENERAL):
        targets = [_shifted(square, *way) for way in (DIAGONALS if kind == ADVISOR else LINES)]
        steps = [(target, NOWHERE) for target in targets if in_palace(target)]
    elif kind == ELEPHANT:
        steps = [(_shifted(square, 2 * r, 2 * f), _shifted(square, r, f)) for r, f in DIAGONALS]
        steps = [(target, eye) for target, eye in steps if target < ACROSS_RIVER]
    elif kind == HORSE:
        steps = [
            (_shifted(square, r, f), _shifted(square, int(r / 2), int(f / 2))) for r, f in JUMPS
        ]
    else:
        steps = []
    return [(target, block) for target, block in steps if target != NOWHERE]


def _horse_sources(square: int) -> list[tuple[int, int]]:
    sources = [source for source, _ in _steps(HORSE, square)]
    return [(source, dict(_steps(HORSE, source))[square]) for source in sources]


def _pair_table(pairs: Callable[[int], list[tuple[int, int]]]) -> Array:
    table = np.full((SQUARES, len(JUMPS) + 1, 2), NOWHERE, np.int8)
    for square in range(SQUARES):
        for index, pair in enumerate(pairs(square)):
            table[square, index] = pair
    return table


def _step_table(kind: int) -> Array:
    return _pair_table(lambda square: _steps(kind, square))


STEPS = np.stack([_step_table(kind) for kind in range(KINDS + 1)])
"""[kind, square, i] is (target, square that blocks it); a target of NOWHERE ends the list."""

HORSE_SOURCES = _pair_table(_horse_sources)
"""[square, i] is (where a horse attacks it from, that horse's leg)."""

STRIDES = np.array([ranks * FILES + files for ranks, files in LINES], np.int8)
REACH = np.array(
    [
        [RANKS - 1 - s // FILES, s // FILES, FILES - 1 - s % FILES, s % FILES]
        for s in range(SQUARES)
    ],
    np.int8,
)
"""[square, line] is the number of squares from there to the edge."""


def homes(kind: int, starts: tuple[int, ...]) -> frozenset[int]:
    """Every square that a short-range piece can reach from where such pieces begin."""
    reached, frontier = set(), set(starts)
    while frontier:
        reached |= frontier
        frontier = {target for square in frontier for target, _ in _steps(kind, square)} - reached
    return frozenset(reached)


@kernel
def copy_board(board: Array, out: Array) -> None:
    for square in range(SQUARES):
        out[square] = board[square]


@kernel
def turn_board(board: Array, out: Array) -> None:
    """The board as the other side sees it."""
    for square in range(SQUARES):
        out[square] = -board[SQUARES - 1 - square]


@kernel
def turn_move(move: int) -> int:
    return NUM_ACTIONS - 1 - move


@kernel
def make_move(board: Array, move: int) -> int:
    """Returns what was on the target."""
    source, target = move // SQUARES, move % SQUARES
    captured: int = board[target]
    board[target] = board[source]
    board[source] = 0
    return captured


@kernel
def unmake_move(board: Array, move: int, captured: int) -> None:
    source, target = move // SQUARES, move % SQUARES
    board[source] = board[target]
    board[target] = captured


@kernel
def find_general(board: Array, sign: int) -> int:
    for rank in range(3):
        for file in range(3, 6):
            square = rank * FILES + file if sign > 0 else SQUARES - 1 - rank * FILES - file
            if board[square] == sign * GENERAL:
                return square
    return NOWHERE
