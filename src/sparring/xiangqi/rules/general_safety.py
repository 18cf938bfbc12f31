"""The sparse network's extra features: how exposed each general is, pins aside.

A sum of pieces on squares learns these patterns very slowly, since each needs several pieces at
once. Stored weights depend on every number here.
"""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.attacks import (
    CHEAPEST,
    LINE_ATTACKS,
    ONE,
    SIDED_STEPS,
    VOID,
    AttackMap,
)
from sparring.xiangqi.rules.board import (
    CANNON,
    FILES,
    GENERAL,
    HORSE,
    HORSE_SOURCES,
    KINDS,
    NOWHERE,
    RANKS,
    SQUARES,
    find_general,
)

# Where each family begins. Each is first indexed by the attacking side.
CHECKS = 0  # [side, which of horse, cannon and chariot can check safely, the general's safe steps]
LINES = CHECKS + 2 * 8 * 4  # [side, cannon to general, on a file, screens, the nearest defender]
PALACE = LINES + 2 * 3 * 2 * 4 * 8  # [side, square, its cheapest attacker, whether guarded]
END = PALACE + 2 * 9 * 8 * 2
# A group is the features that differ only in what their family lists last: 4, 8 or 8 x 2 of them.
_GROUP_STARTS = np.r_[CHECKS:LINES:4, LINES:PALACE:8, PALACE:END:16]
SAFETY_GROUPS = np.searchsorted(_GROUP_STARTS, np.arange(END), side="right") - 1
MOST_SAFETY_FEATURES = 2 * (1 + 9 + RANKS + FILES)  # on any board, legal or not

RANK_OF, FILE_OF = np.divmod(np.arange(SQUARES), FILES)
ANY = 3 * ONE  # by kind, its bits in a tally
BUT_THE_GENERAL = ONE[GENERAL] - 1
BLACK_PALACE = np.array([SQUARES - 1 - r * FILES - f for r in range(3) for f in (3, 4, 5)])
PALACES = np.stack([BLACK_PALACE, SQUARES - 1 - BLACK_PALACE])  # by the attacking side


@kernel
def describe_generals(board: Array, seen: AttackMap, first: int, active: Array, end: int) -> int:
    """Appends to `active[:end]`, numbering from `first`. It may write one entry past its end."""
    generals = find_general(board, 1), find_general(board, -1)
    if generals[0] == NOWHERE or generals[1] == NOWHERE:
        return end
    checks = 0  # three bits for each side
    for square in seen.sorted[1]:
        if square == VOID:
            break
        side, kind = int(board[square] < 0), abs(board[square])
        general = generals[0] if side else generals[1]
        if (RANK_OF[square] == RANK_OF[general]) | (FILE_OF[square] == FILE_OF[general]):
            active[end] = first + _line(board, side, square, general)
            end += 1
        else:
            can_check = _slider_can_check(board, seen, side, square, general)
            checks |= can_check << (3 * side + kind - HORSE)
    for side in range(2):
        general = generals[0] if side else generals[1]
        kinds = (checks >> 3 * side & 7) | _horse_can_check(board, seen, side, general)
        if FILE_OF[generals[0]] == FILE_OF[generals[1]]:
            active[end] = first + _line(board, side, generals[0] + generals[1] - general, general)
            end += 1
        steps = _safe_steps(board, seen, side, general)
        active[end] = first + CHECKS + (side * 8 + kinds) * 4 + min(steps, 3)
        end += 1
        for index in range(9):
            square = PALACES[side, index]
            attacker = CHEAPEST[seen.tallies[side, square]]
            guarded = seen.tallies[1 - side, square] & BUT_THE_GENERAL != 0
            active[end] = first + PALACE + ((side * 9 + index) * 8 + attacker) * 2 + guarded
            end += attacker != 0
    return end


@kernel
def _line(board: Array, side: int, square: int, general: int) -> int:
    """For a cannon, a chariot or the other general that is on the general's rank or file."""
    on_file = FILE_OF[square] == FILE_OF[general]
    step = (FILES if on_file else 1) * (1 if general > square else -1)
    screens, nearest, between = 0, 0, square + step
    while between != general:
        screens += board[between] != 0
        nearest = board[between] if board[between] else nearest
        between += step
    kind, defender = abs(board[square]) - CANNON, max((2 * side - 1) * nearest, 0)
    return int(
        LINES + (((side * 3 + kind) * 2 + on_file) * 4 + min(screens, 3)) * (KINDS + 1) + defender
    )


@kernel
def _is_safe(board: Array, seen: AttackMap, side: int, square: int, own_tally: int) -> bool:
    """To land on. `own_tally` is what the piece that lands adds to the square's tally now."""
    defenders, supported = seen.tallies[1 - side, square], seen.tallies[side, square] != own_tally
    unguarded = (defenders == 0) | (supported & (defenders & BUT_THE_GENERAL == 0))
    sign = 1 - 2 * side  # of its pieces, without a branch
    return bool(unguarded & (sign * board[square] <= 0))


@kernel
def _horse_can_check(board: Array, seen: AttackMap, side: int, general: int) -> bool:
    found = False
    for index in range(8):
        square, leg = HORSE_SOURCES[general, index, 0], HORSE_SOURCES[general, index, 1]
        if square != NOWHERE and seen.tallies[side, square] & ANY[HORSE]:
            found |= (board[leg] == 0) & _is_safe(board, seen, side, square, ONE[HORSE])
    return found


@kernel
def _slider_can_check(board: Array, seen: AttackMap, side: int, square: int, general: int) -> int:
    """From either square where one of its lines crosses one of the general's."""
    kind, lines, found = abs(board[square]), seen.lines, 0
    rank, file = RANK_OF[square], FILE_OF[square]
    far_rank, far_file = RANK_OF[general], FILE_OF[general]
    cannon, across, along = int(kind == CANNON), lines[rank], lines[RANKS + file]
    if LINE_ATTACKS[cannon, far_rank, lines[RANKS + far_file]] >> rank & 1:
        jumps = cannon & (across >> far_file)
        if LINE_ATTACKS[jumps, file, across] >> far_file & 1:
            tally = ONE[kind] * (jumps == cannon)
            found |= _is_safe(board, seen, side, rank * FILES + far_file, tally)
    if LINE_ATTACKS[cannon, far_file, lines[far_rank]] >> file & 1:
        jumps = cannon & (along >> far_rank)
        if LINE_ATTACKS[jumps, rank, along] >> far_rank & 1:
            tally = ONE[kind] * (jumps == cannon)
            found |= _is_safe(board, seen, side, far_rank * FILES + file, tally)
    return found


@kernel
def _safe_steps(board: Array, seen: AttackMap, side: int, general: int) -> int:
    count = 0
    for index in range(4):
        target = SIDED_STEPS[1 - side, GENERAL, general, index, 0]
        if target < SQUARES:
            sign = 1 - 2 * side
            count += (sign * board[target] >= 0) & (seen.tallies[side, target] == 0)
    return count
