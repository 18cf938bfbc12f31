"""Legal moves of the positive side."""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.bitsets import above, lowest, without_lowest
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.board import (
    CANNON,
    CHARIOT,
    FILES,
    GENERAL,
    HORSE,
    HORSE_SOURCES,
    MAX_MOVES,
    NOWHERE,
    REACH,
    SOLDIER,
    SQUARES,
    STEPS,
    STRIDES,
    copy_board,
    find_general,
    make_move,
    turn_board,
    unmake_move,
)

ROOM = MAX_MOVES + 1  # what listing one position's moves may write

# Bits that relate a square to the general: one for each line from it, then these.
HORSE_LEG, HORSE_POST = 16, 32


def _relations() -> Array:
    table = np.zeros((SQUARES, SQUARES), np.uint8)
    for general in range(SQUARES):
        for line, stride in enumerate(STRIDES.tolist()):
            for distance in range(1, REACH[general, line] + 1):
                table[general, general + stride * distance] |= 1 << line
        for source, leg in HORSE_SOURCES[general]:
            if source != NOWHERE:
                table[general, leg] |= HORSE_LEG
                table[general, source] |= HORSE_POST
    return table


RELATIONS = _relations()


@kernel
def in_check(board: Array, general: int) -> bool:
    """Whether the positive general, standing on that square, is attacked or faces the other."""
    for line in range(4):
        square, screened = general, False
        for _ in range(REACH[general, line]):
            square += STRIDES[line]
            piece = board[square]
            if piece == 0:
                continue
            if screened:
                if piece == -CANNON:
                    return True
                break
            if piece == -CHARIOT or piece == -GENERAL:
                return True
            screened = True
    for index in range(8):
        source, leg = HORSE_SOURCES[general, index, 0], HORSE_SOURCES[general, index, 1]
        if source == NOWHERE:
            break
        if board[source] == -HORSE and board[leg] == 0:
            return True
    return bool(
        board[general + FILES] == -SOLDIER
        or board[general - 1] == -SOLDIER
        or board[general + 1] == -SOLDIER
    )


@kernel
def may_check(general: int, move: int) -> bool:
    """False only if the move cannot attack a general on that square."""
    return bool(RELATIONS[general, move // SQUARES] | RELATIONS[general, move % SQUARES])


@kernel
def is_safe(board: Array, general: int, move: int) -> bool:
    """Whether the mover's general is out of check after the move."""
    captured = make_move(board, move)
    safe = not in_check(board, move % SQUARES if move // SQUARES == general else general)
    unmake_move(board, move, captured)
    return safe


@kernel
def _dangers(board: Array, general: int) -> int:
    """The relations that a move's squares must have for it to begin or to end a check."""
    dangers = 0
    for line in range(4):
        square, seen = general, 0
        for _ in range(REACH[general, line]):
            square += STRIDES[line]
            piece = board[square]
            if piece == -CANNON or (seen <= 1 and (piece == -CHARIOT or piece == -GENERAL)):
                dangers |= 1 << line
            seen += piece != 0
            if seen == 3:
                break
    for index in range(8):
        source = HORSE_SOURCES[general, index, 0]
        if source != NOWHERE and board[source] == -HORSE:
            dangers |= HORSE_LEG
    return dangers


@kernel
def _add_slides(board: Array, source: int, out: Array, end: int) -> int:
    for line in range(4):
        target, needs_screen, screened = source, board[source] == CANNON, False
        for _ in range(REACH[source, line]):
            target += STRIDES[line]
            piece = board[target]
            if piece == 0:
                out[end] = source * SQUARES + target
                end += not screened
            elif needs_screen and not screened:
                screened = True
            else:
                out[end] = source * SQUARES + target
                end += piece < 0
                break
    return end


@kernel
def _add_steps(board: Array, source: int, out: Array, end: int) -> int:
    kind = board[source]
    for index in range(8):
        target, block = STEPS[kind, source, index, 0], STEPS[kind, source, index, 1]
        if target == NOWHERE:
            break
        # Written first and kept by counting, which spares the processor a hard guess.
        out[end] = source * SQUARES + target
        end += (board[target] <= 0) & ((block == NOWHERE) | (board[block] == 0))
    return end


@kernel
def _keep_safe(board: Array, general: int, out: Array, start: int, end: int) -> int:
    dangers, checked, kept = _dangers(board, general), in_check(board, general), start
    for move in out[start:end]:
        source, target = move // SQUARES, move % SQUARES
        relations = RELATIONS[general, source] | RELATIONS[general, target]
        safe = not checked
        if (source == general) | (relations & dangers != 0) | (checked & (board[target] != 0)):
            safe = is_safe(board, general, move)
        out[kept] = move
        kept += safe
    return kept


@kernel
def add_legal_moves(board: Array, out: Array, end: int) -> int:
    """Append to `out`, which has ROOM more, and return its new end."""
    start, army = end, above(board, 0)
    while army:
        source, army = lowest(army), without_lowest(army)
        if board[source] == CHARIOT or board[source] == CANNON:
            end = _add_slides(board, source, out, end)
        else:
            end = _add_steps(board, source, out, end)
    return _keep_safe(board, find_general(board, 1), out, start, end)


def perft(board: Array, depth: int) -> int:
    """The number of move sequences of that length; the last ply is counted in bulk."""
    if depth == 0:
        return 1
    boards = np.empty((depth + 1, SQUARES), np.int8)
    boards[0] = board
    moves = np.empty((depth, ROOM), np.uint16)
    return _perft(boards, moves, np.zeros(depth, np.int64))


@kernel
def _perft(boards: Array, moves: Array, untried: Array) -> int:
    last, scratch = len(untried) - 1, boards[-1]
    leaves, ply = 0, 0
    while True:
        untried[ply] = add_legal_moves(boards[ply], moves[ply], 0)
        if ply == last:
            leaves += untried[ply]
            untried[ply] = 0
        while untried[ply] == 0:
            ply -= 1
            if ply < 0:
                return leaves
        untried[ply] -= 1
        copy_board(boards[ply], scratch)
        make_move(scratch, moves[ply, untried[ply]])
        ply += 1
        turn_board(scratch, boards[ply])
