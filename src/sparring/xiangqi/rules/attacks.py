"""Who could capture on each square, pins aside. It is mapped for every position that a network
sees, so squares are handled as sets."""

from typing import Any, TypeAlias

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.bitsets import (
    MARKED,
    Bits,
    above,
    equal_to,
    from_word,
    low_word,
    lowest,
    mark,
    read,
    stored,
    without_lowest,
    write,
)
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.rules.board import (
    ACROSS_RIVER,
    ADVISOR,
    CANNON,
    CHARIOT,
    ELEPHANT,
    FILES,
    GENERAL,
    HORSE,
    HORSE_SOURCES,
    KINDS,
    NOWHERE,
    RANKS,
    SOLDIER,
    SQUARES,
    STEPS,
    in_palace,
)

OWN, ENEMY = range(2)
ALL = 0  # in place of a kind
RANK_OF, FILE_OF = np.divmod(np.arange(SQUARES), FILES)

ATTACK_MAP = np.dtype(
    [
        ("pieces", "i8", (2, KINDS + 1, 2)),  # [side, kind]
        ("once", "i8", (2, 2)),  # [side], the squares that it covers
        ("twice", "i8", (2, 2)),  # with two pieces or more
        ("guarded", "i8", (2, 2)),  # with a piece other than the general
        ("checking", "i8", (2, KINDS + 1, 2)),  # [side, kind], where it would give check from
        ("cheapest", "u1", (2, MARKED)),  # [side, square], the kind that covers it, or 0
        ("generals", "i8", (2,)),  # [side], its square, or NOWHERE
        ("reach", "i8", (SQUARES, 2)),  # [square], where its piece can move or would capture
    ],
    align=True,
)
AttackMap: TypeAlias = Any  # one record of ATTACK_MAP


def new_attack_map() -> AttackMap:
    return np.zeros(1, ATTACK_MAP)[0]


def _line_attacks() -> Array:
    """[place on a line, the line's occupancy, cannon or not] is the places attacked, as bits."""
    occupancy = np.arange(2**RANKS)
    table = np.zeros((RANKS, len(occupancy), 2), np.uint16)
    for place in range(RANKS):
        for ray in (range(place + 1, RANKS), range(place - 1, -1, -1)):
            screens = np.zeros_like(occupancy)
            for other in ray:
                table[place] |= (screens[:, None] == [0, 1]).astype(np.uint16) << other
                screens += occupancy >> other & 1
    return table


def _step_attacks() -> Array:
    """[side, kind, square], if nothing blocks the piece."""
    table = np.zeros((2, KINDS + 1, SQUARES, 2), np.int64)
    for kind, square in np.ndindex(KINDS + 1, SQUARES):
        targets = [target for target, _ in STEPS[kind, square].tolist() if target != NOWHERE]
        table[OWN, kind, square] = stored(targets)
        table[ENEMY, kind, SQUARES - 1 - square] = stored(SQUARES - 1 - t for t in targets)
    return table


def _leaps() -> tuple[Array, Array]:
    """For each way to leap and each square: four squares that may block, and what each closes."""
    elephant = STEPS[ELEPHANT].copy()
    turned = np.where(elephant == NOWHERE, NOWHERE, SQUARES - 1 - elephant)[::-1]
    elephant[ACROSS_RIVER:] = turned[ACROSS_RIVER:]
    blocks = np.zeros((3, SQUARES, 4), np.uint8)
    opened = np.zeros((3, SQUARES, 4, 2), np.int64)
    for way, steps in enumerate((elephant, STEPS[HORSE], HORSE_SOURCES)):
        for square, pairs in enumerate(steps.tolist()):
            for index, block in enumerate({block for _, block in pairs} - {NOWHERE}):
                blocks[way, square, index] = block
                opened[way, square, index] = stored(t for t, b in pairs if b == block)
    is_open = np.arange(16)[:, None, None] >> np.arange(4)[:, None] & 1
    return blocks, np.bitwise_or.reduce(opened[:, :, None] * is_open, axis=3)


LINE_ATTACKS, STEP_ATTACKS = _line_attacks(), _step_attacks()
AS_ELEPHANT, AS_HORSE, TO_HORSES = range(3)
BLOCKS, LEAPS = _leaps()
BOARD = stored(range(SQUARES))
_PALACE = np.array([*filter(in_palace, range(SQUARES))])
PALACES = np.array([stored(_PALACE), stored(SQUARES - 1 - _PALACE)])

# Half a file is five bits, nine apart. One multiplication gathers them, or spreads them again.
HALF_FILE, GATHER = 0x1008040201, 0x0101010101


@kernel
def _leap_attacks(board: Array, way: int, square: int) -> Bits:
    opened = 0
    for index in range(4):
        opened |= (board[BLOCKS[way, square, index]] == 0) << index
    return read(LEAPS[way, square, opened])


@kernel
def _gathered(squares: Bits) -> int:
    return (low_word(squares) & HALF_FILE) * GATHER >> 32 & 31


@kernel
def _spread(ranks: int) -> Bits:
    return from_word((ranks & 31) * GATHER & HALF_FILE)


@kernel
def _slide_attacks(occupied: Bits, square: int, cannon: int) -> Bits:
    """A cannon's are all the squares behind one screen, empty or not."""
    rank, file = square // FILES, square % FILES
    across = LINE_ATTACKS[file, low_word(occupied >> FILES * rank) & 511, cannon] & 511
    column = occupied >> file
    along = LINE_ATTACKS[rank, _gathered(column) | _gathered(column >> ACROSS_RIVER) << 5, cannon]
    on_file = _spread(along) | _spread(along >> 5) << ACROSS_RIVER
    return from_word(across) << FILES * rank | on_file << file


@rare_kernel
def map_attacks(board: Array, out: AttackMap) -> None:
    own, occupied = above(board, 0), read(BOARD) & ~equal_to(board, 0)
    write(out["pieces"][OWN, ALL], own)
    write(out["pieces"][ENEMY, ALL], occupied & ~own)
    for side in range(2):
        _map_side(board, occupied, side, out)
        generals = read(out["pieces"][side, GENERAL]) & read(PALACES[side])
        out["generals"][side] = lowest(generals) if generals else NOWHERE
        if generals:
            _map_checks(board, occupied, 1 - side, lowest(generals), out)


@kernel
def _map_side(board: Array, occupied: Bits, side: int, out: AttackMap) -> None:
    nothing = from_word(0)
    mark(out["cheapest"][side], ~nothing, 0)
    by_general = _map_kind(board, occupied, side, GENERAL, out, (nothing, nothing))[0]
    covered = nothing, nothing
    # Written out, so that each kind gets code of its own. The cheapest is marked last.
    covered = _map_kind(board, occupied, side, CHARIOT, out, covered)
    covered = _map_kind(board, occupied, side, CANNON, out, covered)
    covered = _map_kind(board, occupied, side, HORSE, out, covered)
    covered = _map_kind(board, occupied, side, ELEPHANT, out, covered)
    covered = _map_kind(board, occupied, side, ADVISOR, out, covered)
    once, twice = _map_kind(board, occupied, side, SOLDIER, out, covered)
    write(out["guarded"][side], once)
    write(out["once"][side], once | by_general)
    write(out["twice"][side], twice | once & by_general)


@kernel
def _map_kind(
    board: Array, occupied: Bits, side: int, kind: int, out: AttackMap, covered: tuple[Bits, Bits]
) -> tuple[Bits, Bits]:
    """Adds to the squares that are covered once, and twice."""
    (once, twice), by_kind = covered, from_word(0)
    pieces = equal_to(board, -kind if side else kind)
    write(out["pieces"][side, kind], pieces)
    while pieces:
        square, pieces = lowest(pieces), without_lowest(pieces)
        if kind == CHARIOT or kind == CANNON:
            attacks = _slide_attacks(occupied, square, int(kind == CANNON))
        elif kind == HORSE or kind == ELEPHANT:
            attacks = _leap_attacks(board, AS_HORSE if kind == HORSE else AS_ELEPHANT, square)
        else:
            attacks = read(STEP_ATTACKS[side, kind, square])
        reach = attacks
        if kind == CANNON:
            reach = attacks & occupied | _slide_attacks(occupied, square, 0) & ~occupied
        write(out["reach"][square], reach)
        once, twice, by_kind = once | attacks, twice | once & attacks, by_kind | attacks
    mark(out["cheapest"][side], by_kind, kind)
    return once, twice


@kernel
def _map_checks(board: Array, occupied: Bits, side: int, general: int, out: AttackMap) -> None:
    """Lines are symmetric, so a piece checks from wherever it would reach from the general."""
    checking, at = out["checking"][side], from_word(1) << general
    write(checking[CHARIOT], _slide_attacks(occupied, general, 0))
    write(checking[CANNON], _slide_attacks(occupied, general, 1))
    write(checking[HORSE], _leap_attacks(board, TO_HORSES, general))
    write(checking[SOLDIER], at << 1 | at >> 1 | (at << FILES if side else at >> FILES))
