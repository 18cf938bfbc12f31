"""Which move a node searches next. The policy head decides most of that."""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.evaluation import ensure_activated
from sparring.xiangqi.engine.alpha_beta.history import history_bonus
from sparring.xiangqi.engine.alpha_beta.network import policy_head
from sparring.xiangqi.engine.alpha_beta.stack import NO_MOVE, Stack
from sparring.xiangqi.rules.board import GENERAL, SQUARES
from sparring.xiangqi.rules.moves import add_legal_moves

UNLISTED = -1


@rare_kernel
def list_moves(board: Array, moves: Array) -> int:
    return add_legal_moves(board, moves, 0)


@kernel
def take_hint(stack: Stack, ply: int) -> None:
    """The table's move comes first, and often cuts off before the others are even listed."""
    frame, board = stack.frames[ply], stack.boards[ply]
    move = frame["table_move"]
    # Only if two positions had the same key could this fail.
    is_possible = board[move // SQUARES] > 0 and -GENERAL < board[move % SQUARES] <= 0
    frame["has_hint"] = move != NO_MOVE and is_possible
    stack.moves[ply, 0], frame["listed"] = move, UNLISTED


@kernel
def set_moves(stack: Stack, ply: int, count: int) -> None:
    """The node's moves are now in its list. The table's, if it is among them, goes first."""
    frame = stack.frames[ply]
    frame["listed"], frame["count"], frame["has_hint"] = count, count, False
    for index in range(count):
        if stack.moves[ply, index] == frame["table_move"]:
            swap(stack, ply, 0, index)
            frame["has_hint"] = True
            return


@kernel
def next_move(context: Context, ply: int) -> int:
    """Bring the most promising untried move to the front of the untried, or return NO_MOVE."""
    stack, frame = context.stack, context.stack.frames[ply]
    moves, first = stack.moves[ply], int(frame["tried"])
    if first == 0 and frame["has_hint"]:
        return int(moves[0])
    if frame["listed"] == UNLISTED:
        set_moves(stack, ply, list_moves(stack.boards[ply], moves))
    if first >= frame["count"]:
        return NO_MOVE
    if not frame["is_ordered"] and frame["count"] > 1:
        order(context, ply)
    bring_best_to(stack, ply, first)
    return int(moves[first])


@kernel
def bring_best_to(stack: Stack, ply: int, first: int) -> None:
    """The move with the highest key, of those from that place on."""
    frame, keys = stack.frames[ply], stack.keys[ply]
    best, best_key = first, keys[first]
    for index in range(first + 1, frame["count"]):
        best, best_key = (index, keys[index]) if keys[index] > best_key else (best, best_key)
    swap(stack, ply, first, best)


@kernel
def order(context: Context, ply: int) -> None:
    """Give each listed move its key."""
    stack, frame = context.stack, context.stack.frames[ply]
    board, moves, keys = stack.boards[ply], stack.moves[ply, : frame["count"]], stack.keys[ply]
    ensure_activated(context, ply)
    out = moves, keys, stack.checks[ply]
    policy_head(context.network, stack.sums[ply], board, stack.attacks[ply], out)
    top_key = np.float32(-np.inf)
    for index, move in enumerate(moves):
        keys[index] += history_bonus(context, ply, move) * (board[move % SQUARES] == 0)
        top_key = max(top_key, keys[index])
    frame["top_key"], frame["is_ordered"] = top_key, True


@kernel
def swap(stack: Stack, ply: int, a: int, b: int) -> None:
    moves, keys, checks = stack.moves[ply], stack.keys[ply], stack.checks[ply]
    moves[a], moves[b] = moves[b], moves[a]
    keys[a], keys[b] = keys[b], keys[a]
    checks[a], checks[b] = checks[b], checks[a]
