"""How often each quiet move has cut off: from its square, and after each of the last two moves."""

from sparring.kernels.compiled import kernel
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.stack import ARRIVALS, ROOT
from sparring.xiangqi.rules.board import SQUARES

ALWAYS = 30_000  # and never is its negative
TRUSTED_DEPTH = 10


@kernel
def _places(context: Context, ply: int, move: int) -> tuple[tuple[int, int, int], int]:
    """Its three rows, and its column."""
    frame, source = context.stack.frames[ply], move // SQUARES
    rows = source, SQUARES + frame["arrival"], SQUARES + ARRIVALS + frame["earlier_arrival"]
    return rows, abs(context.stack.boards[ply, source]) * SQUARES + move % SQUARES


@kernel
def history_bonus(context: Context, ply: int, move: int) -> float:
    """For its key."""
    stack, margins = context.stack, context.margins
    history = stack.history[stack.plies[ROOT + ply]["side"]]
    (own, reply, follow_up), column = _places(context, ply, move)
    bonus = margins.history_key * history[own, column]
    bonus += margins.follow_up_key * (history[reply, column] + history[follow_up, column])
    return float(bonus * (1 / ALWAYS) + margins.killer_key * (move == stack.frames[ply]["killer"]))


@kernel
def reward_cutoff(context: Context, ply: int, first: int) -> None:
    """The last move that was tried gains, if it is quiet, and the quiet ones before it lose."""
    stack, frame, board = context.stack, context.stack.frames[ply], context.stack.boards[ply]
    if frame["depth"] <= 0 or board[frame["move"] % SQUARES]:
        return
    history, frame["killer"] = stack.history[stack.plies[ROOT + ply]["side"]], frame["move"]
    rate = context.margins.history_rate * min(frame["depth"], TRUSTED_DEPTH)
    for move in stack.moves[ply, first : frame["tried"]]:
        if not board[move % SQUARES]:
            rows, column = _places(context, ply, move)
            target = ALWAYS if move == frame["move"] else -ALWAYS
            for row in rows:
                history[row, column] += rate * (target - history[row, column])
