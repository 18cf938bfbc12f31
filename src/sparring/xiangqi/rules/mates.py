"""Which moves win at once."""

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import rare_kernel
from sparring.xiangqi.rules.board import (
    SQUARES,
    find_general,
    make_move,
    turn_board,
    turn_move,
    unmake_move,
)
from sparring.xiangqi.rules.moves import add_legal_moves, in_check, may_check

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
            if army <= SMALL_ARMY or may_check(general, move):
                captured = make_move(board, move)
                if army <= SMALL_ARMY or in_check(board, general):
                    out[index] = add_legal_moves(board, replies, 0) == 0
                unmake_move(board, move, captured)
        start += count
