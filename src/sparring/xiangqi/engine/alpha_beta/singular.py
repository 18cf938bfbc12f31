"""Singular extensions. If a shallow search of all the other moves falls well short of the table's
score, the table's move is searched more deeply. That test borrows the node's own frame."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.stack import INFINITE, MAX_STATIC, NO_MOVE
from sparring.xiangqi.engine.alpha_beta.table import LOWER, bound_in, depth_in, score_in

NO_TEST, DUE, TESTING = range(3)
SHALLOWER = 3  # than the node, that the table's score may be
MOST_DOUBLES = 6  # extensions by two plies, in one line


@kernel
def plan_test(context: Context, ply: int, data: int) -> None:
    frame = context.stack.frames[ply]
    is_deep = frame["depth"] >= context.margins.singular_depth
    if not (is_deep and frame["has_hint"] and ply < 2 * context.stack.frames[0]["depth"]):
        return
    is_known = bound_in(data) & LOWER and depth_in(data) >= frame["depth"] - SHALLOWER
    if is_known and abs(score_in(data)) < MAX_STATIC:
        frame["test"], frame["table_score"] = DUE, score_in(data)


@kernel
def begin_test(context: Context, ply: int) -> None:
    frame = context.stack.frames[ply]
    frame["own_alpha"], frame["own_beta"] = frame["alpha"], frame["beta"]
    frame["own_depth"] = frame["depth"]
    frame["beta"] = frame["table_score"] - int(context.margins.singular_margin * frame["depth"])
    frame["alpha"], frame["depth"] = frame["beta"] - 1, (frame["depth"] - 1) // 2
    frame["test"], frame["tried"] = TESTING, 1


@kernel
def end_test(context: Context, ply: int) -> int:
    """Sets the extension. Returns a score that a second move reaches too, or -INFINITE."""
    frame, margins = context.stack.frames[ply], context.margins
    others, bar = frame["best"], frame["beta"]
    frame["alpha"], frame["beta"] = frame["own_alpha"], frame["own_beta"]
    frame["depth"], frame["test"] = frame["own_depth"], NO_TEST
    frame["tried"], frame["count"], frame["line_length"] = 0, frame["listed"], 0
    frame["best"], frame["best_move"] = -INFINITE, NO_MOVE
    if others >= bar:
        frame["extension"] = -int(margins.negative) * (frame["table_score"] >= frame["beta"])
        return int(bar)
    is_far_ahead = others < bar - margins.double_margin and not frame["is_pv"]
    frame["extension"] = 2 if is_far_ahead and frame["doubles"] < MOST_DOUBLES else 1
    return -INFINITE
