"""The sparse network's extra features: how exposed each general is, pins aside.

A sum of pieces on squares learns these patterns very slowly, since each needs several pieces at
once. Stored weights depend on every number here.
"""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.bitsets import Bits, count, lowest, read, stored, without_lowest
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.attacks import (
    ALL,
    ENEMY,
    FILE_OF,
    OWN,
    PALACES,
    RANK_OF,
    STEP_ATTACKS,
    AttackMap,
)
from sparring.xiangqi.rules.board import (
    CANNON,
    CHARIOT,
    FILES,
    GENERAL,
    HORSE,
    KINDS,
    NOWHERE,
    RANKS,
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

_DEPTH = np.minimum(RANK_OF, RANKS - 1 - RANK_OF)
PALACE_PLACES = 3 * _DEPTH + np.where(_DEPTH == RANK_OF, FILE_OF - 3, 5 - FILE_OF)
"""Of a square in either palace, from 0 to 8 as its owner sees them."""

CROSSES = np.array(
    [
        stored(np.flatnonzero((rank == RANK_OF) | (file == FILE_OF)))
        for rank, file in zip(RANK_OF, FILE_OF, strict=True)
    ]
)
"""[square] is its rank and its file."""


@kernel
def describe_generals(board: Array, seen: AttackMap, first: int, active: Array, end: int) -> int:
    """Appends to `active[:end]`, numbering from `first`."""
    generals = seen["generals"]
    if generals[OWN] == NOWHERE or generals[ENEMY] == NOWHERE:
        return end
    for side in range(2):
        general, pieces = generals[1 - side], seen["pieces"][side]
        aligned = (read(pieces[CANNON]) | read(pieces[CHARIOT])) & read(CROSSES[general])
        kinds = _safe_checkers(seen, side, aligned)
        while aligned:
            square, aligned = lowest(aligned), without_lowest(aligned)
            active[end] = first + _line(board, side, square, general)
            end += 1
        if FILE_OF[generals[side]] == FILE_OF[general]:
            active[end] = first + _line(board, side, generals[side], general)
            end += 1

        covered, defenders = read(seen["once"][side]), read(seen["pieces"][1 - side, ALL])
        steps = read(STEP_ATTACKS[1 - side, GENERAL, general]) & ~covered & ~defenders
        active[end] = first + CHECKS + (side * 8 + kinds) * 4 + min(count(steps), 3)
        end += 1

        invaded = covered & read(PALACES[1 - side])
        while invaded:
            square, invaded = lowest(invaded), without_lowest(invaded)
            attacker, guard = seen["cheapest"][side, square], seen["cheapest"][1 - side, square]
            guarded = (guard != 0) & (guard != GENERAL)
            place = side * 9 + PALACE_PLACES[square]
            active[end] = first + PALACE + (place * 8 + attacker) * 2 + guarded
            end += 1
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
def _safe_checkers(seen: AttackMap, side: int, aligned: Bits) -> int:
    """A bit each for horse, cannon and chariot, if one that is not aligned can check safely."""
    own, others = read(seen["pieces"][side, ALL]), read(seen["pieces"][1 - side, ALL])
    unguarded, weak = ~read(seen["once"][1 - side]), ~read(seen["guarded"][1 - side])
    kinds = 0
    for kind in range(HORSE, CHARIOT + 1):
        supported = read(seen["twice"][side])
        if kind == CANNON:  # it does not cover a square that it slides to
            supported |= read(seen["once"][side]) & ~others
        landings = read(seen["checking"][side, kind]) & (unguarded | supported & weak) & ~own
        pieces = read(seen["pieces"][side, kind]) & ~aligned
        while pieces:
            square, pieces = lowest(pieces), without_lowest(pieces)
            kinds |= bool(read(seen["reach"][square]) & landings) << (kind - HORSE)
    return kinds
