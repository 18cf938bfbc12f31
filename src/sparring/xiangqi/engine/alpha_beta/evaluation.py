"""A node's static score. Each part of the work is done only once something needs it."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.correction import correction
from sparring.xiangqi.engine.alpha_beta.network import (
    MOVER,
    activate,
    piece_feature,
    update_sums,
    value_head,
)
from sparring.xiangqi.engine.alpha_beta.stack import INFINITE, MAX_STATIC, NO_MOVE, ROOT, Stack
from sparring.xiangqi.engine.alpha_beta.table import static_in
from sparring.xiangqi.rules.attacks import AttackMap, map_attacks
from sparring.xiangqi.rules.board import SQUARES

FADING_PLIES = 240  # a score fades to half by the no-capture limit, which urges progress


@kernel
def attacks_at(stack: Stack, ply: int) -> AttackMap:
    if not stack.frames[ply]["is_mapped"]:
        map_attacks(stack.boards[ply], stack.attacks[ply])
        stack.frames[ply]["is_mapped"] = True
    return stack.attacks[ply]


@kernel
def ensure_activated(context: Context, ply: int) -> None:
    stack, features = context.stack, context.network.features
    if not stack.frames[ply]["is_activated"]:
        _catch_up(context, ply)
        seen = attacks_at(stack, ply)
        activate(features, stack.boards[ply], seen, stack.features, stack.sums[ply])
        stack.frames[ply]["is_activated"] = True


@kernel
def _catch_up(context: Context, ply: int) -> None:
    """Bring the mover's sum of the pieces up to date, from the last ply that has it."""
    stack, earlier, view = context.stack, ply, MOVER
    while not stack.frames[earlier]["summed"][view]:
        earlier, view = earlier - 1, 1 - view
    for step in range(earlier, ply):
        board, move = stack.boards[step], stack.frames[step]["move"]
        source, target = move // SQUARES, move % SQUARES
        piece, victim = board[source] * (move != NO_MOVE), board[target] * (move != NO_MOVE)
        reached, left = piece_feature(piece, target, view), piece_feature(piece, source, view)
        rows = reached, left, piece_feature(victim, target, view)
        update_sums(context.network.features, rows, view, stack.sums[step], stack.sums[step + 1])
        view = 1 - view
        stack.frames[step + 1]["summed"][view] = True


@kernel
def evaluate(context: Context, ply: int, data: int) -> None:
    """`data` is what the table has on the position."""
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    if frame["in_check"]:
        frame["static"], frame["raw_static"], frame["improving"] = -INFINITE, 0, False
        return
    if data:
        frame["raw_static"] = static_in(data)
    else:
        ensure_activated(context, ply)
        raw = value_head(context.network, stack.sums[ply])
        frame["raw_static"] = min(max(raw, -MAX_STATIC), MAX_STATIC)
    faded = 1 - stack.plies[ROOT + ply]["clock"] / FADING_PLIES
    static = int(frame["raw_static"] * faded + margins.correction * correction(stack, ply))
    # A side that has nothing to attack with cannot be ahead.
    most, least = MAX_STATIC * (frame["force"] > 0), -MAX_STATIC * (frame["their_force"] > 0)
    frame["static"] = min(max(static, least), most)
    frame["improving"] = ply < 2 or frame["static"] > stack.frames[ply - 2]["static"]
