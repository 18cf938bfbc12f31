"""How much less deeply a node searches its later moves, and which it skips."""

import math

import numpy as np

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.ordering import swap
from sparring.xiangqi.engine.alpha_beta.stack import MAX_STATIC
from sparring.xiangqi.rules.board import MAX_MOVES, SQUARES

LOGS = np.array([0, *map(math.log, range(1, 2 * MAX_MOVES))], np.float32)


@kernel
def reduction(context: Context, ply: int) -> int:
    """In plies, for the move at the front of the untried, which is not the node's first."""
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    index = frame["tried"]
    gap = frame["top_key"] - stack.keys[ply, index]
    slope = margins.reduction_by_rank * LOGS[index + 1] + margins.reduction_by_gap * gap
    plies = margins.reduction_base + LOGS[max(frame["depth"], 0)] * slope
    plies += margins.worsening_reduction * (not frame["improving"])
    plies -= margins.pv_relief * frame["was_pv"]
    plies -= margins.check_relief * stack.checks[ply, index]
    plies -= margins.capture_relief * (stack.boards[ply, stack.moves[ply, index] % SQUARES] != 0)
    return max(int(plies), 0)


@kernel
def skip_futile_moves(context: Context, ply: int, reduced_depth: int) -> bool:
    """Drop the untried moves that the policy thinks least of. If the next move is quiet, and too
    late or too far below alpha, drop all quiet moves too. Returns whether the next was dropped."""
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    board, moves, depth = stack.boards[ply], stack.moves[ply], frame["depth"]
    first = int(frame["tried"])
    if ply == 0 or frame["best"] < -MAX_STATIC or frame["alpha"] > MAX_STATIC:
        return False
    if stack.keys[ply, first] < frame["top_key"] - margins.late_gap * depth:
        frame["count"] = first  # the rest are lower still
        return True
    if board[moves[first] % SQUARES] or stack.checks[ply, first]:
        return False
    late = (first + 1) * (2 - frame["improving"]) > margins.late_moves * (3 + depth * depth)
    hopeless = frame["static"] + margins.futility * (1 + reduced_depth) <= frame["alpha"]
    if not (late or (hopeless and not frame["in_check"])):
        return False
    kept = first
    for index in range(first + 1, frame["count"]):
        if board[moves[index] % SQUARES] or (stack.checks[ply, index] and depth > 1):
            swap(stack, ply, kept, index)
            kept += 1
    frame["count"] = kept
    return True
