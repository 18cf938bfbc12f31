"""How often each quiet move has cut off, and which one last did so at each ply."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.stack import ROOT, Stack
from sparring.xiangqi.rules.board import SQUARES

RATE_A_PLY, TRUSTED_DEPTH = 0.008, 10


@kernel
def history_bonus(context: Context, ply: int, move: int) -> float:
    """For its key."""
    stack, margins = context.stack, context.margins
    record = stack.history[stack.plies[ROOT + ply]["side"], move]
    is_killer = move == stack.frames[ply]["killer"]
    return float(margins.history_key * record + margins.killer_key * is_killer)


@kernel
def reward_cutoff(stack: Stack, ply: int) -> None:
    """The last move that was tried gains, if it is quiet, and the quiet ones before it lose."""
    frame, board = stack.frames[ply], stack.boards[ply]
    if frame["depth"] <= 0 or board[frame["move"] % SQUARES]:
        return
    history, frame["killer"] = stack.history[stack.plies[ROOT + ply]["side"]], frame["move"]
    rate = RATE_A_PLY * min(frame["depth"], TRUSTED_DEPTH)
    for move in stack.moves[ply, : frame["tried"]]:
        if not board[move % SQUARES]:
            history[move] += rate * ((1 if move == frame["move"] else -1) - history[move])
