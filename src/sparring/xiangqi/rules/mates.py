"""Which moves win at once."""

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.rules.board import (
    FILES,
    SQUARES,
    find_general,
    make_move,
    turn_board,
    turn_move,
    unmake_move,
)
from sparring.xiangqi.rules.moves import ANYWHERE, RELATIONS, add_legal_moves, in_check

# A larger army is all but never stalemated, so against one only checks are tried.
SMALL_ARMY = 5


@rare_kernel
def mark_mates(
    observations: Array, counts: Array, moves: Array, scratch: tuple[Array, Array], out: Array
) -> None:
    """`scratch` is a board and ROOM moves. Sets `out` for each move that leaves no reply."""
    board, replies = scratch
    start = 0
    for row, count in enumerate(counts):
        turn_board(observations[row], board)
        general, army = find_general(board, 1), 0
        for square in range(SQUARES):
            army += board[square] > 0
        for index in range(start, start + count):
            move = turn_move(moves[index])
            if army <= SMALL_ARMY or _may_check(general, move):
                captured = make_move(board, move)
                if army <= SMALL_ARMY or in_check(board, general):
                    out[index] = add_legal_moves(board, replies, 0) == 0
                unmake_move(board, move, captured)
        start += count


@kernel
def _may_check(general: int, move: int) -> bool:
    source, target = move // SQUARES, move % SQUARES
    jump = abs((target // FILES - general // FILES) * (target % FILES - general % FILES)) == 2
    return bool(jump | ((RELATIONS[general, source] | RELATIONS[general, target]) != ANYWHERE))
