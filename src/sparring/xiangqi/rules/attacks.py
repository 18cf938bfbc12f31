"""Who could capture on each square, pins aside.

This runs for every position that a network sees, and mispredicted branches would be most of its
cost. So pieces are first sorted into lists, loops have fixed lengths, and a piece that
attacks nothing adds zero.
"""

from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.board import (
    CANNON,
    CHARIOT,
    FILES,
    HORSE,
    HORSE_SOURCES,
    KINDS,
    NOWHERE,
    RANKS,
    SOLDIER,
    SQUARES,
    STEPS,
    find_general,
)

OWN, ENEMY, CHECKERS = range(3)
VOID = SQUARES  # stands for no square: always empty, and never read from a map

# A tally counts attackers in two bits for each kind, the cheapest kind lowest.
ONE = np.array([0, *(1 << 2 * kind for kind in range(KINDS))], np.uint16)
TALLIES = np.arange(2**16)
CHEAPEST = np.minimum(np.log2(np.maximum(TALLIES & -TALLIES, 1)) // 2 + 1, KINDS).astype(np.uint8)
CHEAPEST[0] = 0


class AttackMap(NamedTuple):
    """Scratch space that `map_attacks` fills for one board."""

    tallies: Array  # [3, 91]: OWN, ENEMY, and the kinds that would give check from each square
    pieces: Array  # [91], occupied squares
    sorted: Array  # [2, 91], those of short-range pieces; those of chariots and cannons, then VOID
    lines: Array  # [19], which squares are occupied: a bit for each, by rank and then by file
    empty: Array  # [91]


def new_attack_map() -> AttackMap:
    return AttackMap(
        np.zeros((3, SQUARES + 1), np.uint16),
        np.zeros(SQUARES + 1, np.uint8),
        np.zeros((2, SQUARES + 1), np.uint8),
        np.zeros(RANKS + FILES, np.uint16),
        np.ones(SQUARES + 1, np.uint8),
    )


def _line_attacks() -> Array:
    """[cannon or not, place on a line, the line's occupancy] is the places attacked, as bits."""
    occupancy = np.arange(2**RANKS)
    table = np.zeros((2, RANKS, len(occupancy)), np.uint16)
    for place in range(RANKS):
        for ray in (range(place + 1, RANKS), range(place - 1, -1, -1)):
            screens = np.zeros_like(occupancy)
            for other in ray:
                table[:, place] |= (screens == [[0], [1]]).astype(np.uint16) << other
                screens += occupancy >> other & 1
    return table


def _both_sides_steps() -> Array:
    """STEPS for each side, with VOID in place of NOWHERE."""
    own, enemy = STEPS[:, :, :8], SQUARES - 1 - STEPS[:, ::-1, :8]
    return np.stack([np.where(own == NOWHERE, VOID, own), enemy]).astype(np.uint8)


LINE_ATTACKS, SIDED_STEPS = _line_attacks(), _both_sides_steps()


@kernel
def map_attacks(board: Array, out: AttackMap) -> int:
    """Returns the number of pieces."""
    for side in range(3):
        for square in range(SQUARES + 1):
            out.tallies[side, square] = 0
    for line in range(RANKS + FILES):
        out.lines[line] = 0
    pieces = steppers = sliders = 0
    for square in range(SQUARES):
        out.pieces[pieces], out.empty[square] = square, board[square] == 0
        pieces += board[square] != 0
    for square in out.pieces[:pieces]:
        rank, file, kind = square // FILES, square % FILES, abs(board[square])
        out.lines[rank] |= 1 << file
        out.lines[RANKS + file] |= 1 << rank
        slides = (kind == CHARIOT) | (kind == CANNON)
        out.sorted[0, steppers] = out.sorted[1, sliders] = square
        steppers, sliders = steppers + (not slides), sliders + slides
    out.sorted[1, sliders] = VOID
    for square in out.sorted[0, :steppers]:
        side, kind = int(board[square] < 0), abs(board[square])
        steps, tallies, one = SIDED_STEPS[side, kind, square], out.tallies[side], ONE[kind]
        for index in range(8 if kind == HORSE else 4):
            tallies[steps[index, 0]] += one * out.empty[steps[index, 1]]
    for square in out.sorted[1, :sliders]:
        _tally_lines(out, int(board[square] < 0), abs(board[square]), square)
    _tally_checkers(board, out)
    return pieces


@kernel
def _tally_lines(out: AttackMap, side: int, kind: int, square: int) -> None:
    rank, file, cannon, one = square // FILES, square % FILES, int(kind == CANNON), ONE[kind]
    across = LINE_ATTACKS[cannon, file, out.lines[rank]]
    along = LINE_ATTACKS[cannon, rank, out.lines[RANKS + file]]
    tallies = out.tallies[side]
    for other in range(FILES):
        tallies[rank * FILES + other] += one * (across >> other & 1)
    for other in range(RANKS):
        tallies[other * FILES + file] += one * (along >> other & 1)


@kernel
def _tally_checkers(board: Array, out: AttackMap) -> None:
    general = find_general(board, -1)
    if general == NOWHERE:
        return
    # Lines are symmetric, so these check from wherever they would reach from the general.
    _tally_lines(out, CHECKERS, CHARIOT, general)
    _tally_lines(out, CHECKERS, CANNON, general)
    for index in range(8):
        source, leg = HORSE_SOURCES[general, index, 0], HORSE_SOURCES[general, index, 1]
        if source != NOWHERE:
            out.tallies[CHECKERS, source] += ONE[HORSE] * out.empty[leg]
    for square in (general - FILES, general - 1, general + 1):
        out.tallies[CHECKERS, square] += ONE[SOLDIER]
