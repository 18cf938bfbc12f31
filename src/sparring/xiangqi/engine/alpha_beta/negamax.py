"""Principal-variation search, as a loop over an explicit stack.

It can pause before any node and go on later, which is how its caller keeps the time. The steps of
a node each return its score, or NEXT to have its next move searched, or UNKNOWN once they have set
up a child.
"""

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.correction import correction, note_error
from sparring.xiangqi.engine.alpha_beta.network import value_head
from sparring.xiangqi.engine.alpha_beta.ordering import (
    Context,
    activated,
    has_sound_capture,
    keep_sound_captures,
    list_moves,
    next_move,
    reduction,
    reward_cutoff,
    skip_futile_moves,
)
from sparring.xiangqi.engine.alpha_beta.stack import (
    INFINITE,
    MATE,
    MATE_BOUND,
    MAX_PLY,
    MAX_STATIC,
    NO_MOVE,
    ROOT,
    UNKNOWN,
    Stack,
    play,
    play_null,
    repetition_score,
    table_key,
)
from sparring.xiangqi.engine.alpha_beta.table import (
    EXACT,
    LOWER,
    UPPER,
    bound_in,
    depth_in,
    move_in,
    packed,
    probe,
    score_in,
    static_in,
    store,
)
from sparring.xiangqi.rules.board import CHARIOT, HORSE, SQUARES, find_general
from sparring.xiangqi.rules.moves import in_check
from sparring.xiangqi.rules.referee import CLOCK_LIMIT, has_attackers

NEXT = UNKNOWN + 1
# A frame's stage: what its child is being searched for.
NULL_MOVE, REDUCED, NULL_WINDOW, FULL_WINDOW = range(4)
UNLISTED = -1  # as a count of moves
FUTILE_DEPTH = 8  # the most at which a static score may stand for a search
FADING_PLIES = 240  # a score fades to half by the no-capture limit, which urges progress
TRUSTED_CLOCK = CLOCK_LIMIT - 20  # beyond it, a stored score may ignore the coming draw


@rare_kernel
def search(context: Context, nodes: int) -> bool:
    """Go on for so many nodes. True once the root has its score, which is then in the state.

    The caller sets the root's window, depth and moves.
    """
    state = context.stack.state[0]
    ply = state["ply"]
    for _ in range(nodes):
        state["nodes"] += 1
        score = _open(context, ply)
        while score != UNKNOWN:
            if score == NEXT:
                score = _descend(context, ply)
            elif ply == 0:
                state["score"] = score
                return True
            else:
                ply -= 1
                score = _resume(context, ply, -score)
        ply += 1
    state["ply"] = ply
    return False


@kernel
def _open(context: Context, ply: int) -> int:
    stack, frame = context.stack, context.stack.frames[ply]
    stack.state[0]["activated"], frame["line_length"] = -1, 0
    frame["in_check"] = _is_checked(stack.boards[ply])
    frame["is_pv"] = frame["beta"] - frame["alpha"] > 1 or ply == 0
    data = probe(context.table, table_key(stack, ply))
    if ply > 0:
        score = _known_score(stack, ply, data)
        if score != UNKNOWN:
            return score
        frame["table_move"], frame["count"] = move_in(data), UNLISTED
    _evaluate(context, ply, data)
    if ply == MAX_PLY - 1:
        return 0 if frame["in_check"] else int(frame["static"])
    frame["best"], frame["best_move"] = -INFINITE, NO_MOVE
    frame["tried"], frame["is_ordered"] = 0, False
    if frame["in_check"] or ply == 0:
        return NEXT
    if frame["depth"] <= 0:
        return _stand_pat(context, ply)
    if frame["depth"] >= 4 and frame["table_move"] == NO_MOVE:
        frame["depth"] -= 1  # an unknown node is seldom an important one
    return NEXT if frame["is_pv"] else _prune_early(context, ply)


@rare_kernel
def _is_checked(board: Array) -> bool:
    return in_check(board, find_general(board, 1))


@kernel
def _known_score(stack: Stack, ply: int, data: int) -> int:
    """By the rules or from the table, or else UNKNOWN."""
    frame, now = stack.frames[ply], stack.plies[ROOT + ply]
    if now["clock"] >= CLOCK_LIMIT:
        return 0 if list_moves(stack.boards[ply], stack.moves[ply]) else ply - MATE
    if now["captured"] and not has_attackers(stack.boards[ply]):
        return 0
    score = repetition_score(stack, ply)
    if score != UNKNOWN:
        return score
    if frame["alpha"] >= MATE - ply - 1:  # a quicker mate is known
        return int(frame["alpha"])
    if data and not frame["is_pv"] and depth_in(data) >= frame["depth"]:
        score = _from_root(score_in(data), -ply)
        needed = LOWER if score >= frame["beta"] else UPPER
        if bound_in(data) & needed and now["clock"] < TRUSTED_CLOCK:
            return score
    return UNKNOWN


@kernel
def _from_root(score: int, plies: int) -> int:
    """The table counts a mate's distance from its own position, and the search from the root."""
    return score + plies * (score > MATE_BOUND) - plies * (score < -MATE_BOUND)


@kernel
def _evaluate(context: Context, ply: int, data: int) -> None:
    stack, frame = context.stack, context.stack.frames[ply]
    if frame["in_check"]:
        frame["static"], frame["raw_static"], frame["improving"] = -INFINITE, 0, False
        return
    raw = (
        static_in(data)
        if data
        else value_head(context.network, context.seen, activated(context, ply))
    )
    frame["raw_static"] = min(max(raw, -MAX_STATIC), MAX_STATIC)
    faded = 1 - stack.plies[ROOT + ply]["clock"] / FADING_PLIES
    frame["static"] = int(frame["raw_static"] * faded + correction(stack, ply))
    frame["improving"] = ply < 2 or frame["static"] > stack.frames[ply - 2]["static"]


@kernel
def _stand_pat(context: Context, ply: int) -> int:
    """At the horizon a side may stop, or make a capture that loses nothing."""
    stack, frame = context.stack, context.stack.frames[ply]
    frame["best"] = frame["static"]
    if frame["best"] < frame["beta"]:
        activated(context, ply)
        if has_sound_capture(stack.boards[ply], context.seen.attacks):
            frame["alpha"] = max(frame["alpha"], frame["best"])
            frame["count"] = list_moves(stack.boards[ply], stack.moves[ply])
            keep_sound_captures(stack, context.seen.attacks, ply)
            return NEXT
    return _close(context, ply)


@kernel
def _prune_early(context: Context, ply: int) -> int:
    """Reverse futility, and then the null move."""
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    depth, surplus = frame["depth"], frame["static"] - frame["beta"]
    if surplus < 0 or frame["beta"] < -MAX_STATIC:
        return NEXT
    margin = margins.reverse_futility * (depth - 0.5 * frame["improving"])
    if depth <= FUTILE_DEPTH and surplus >= margin:
        return int(frame["beta"] + surplus // 2)
    if depth < 2 or stack.frames[ply - 1]["move"] == NO_MOVE or not _can_wait(stack.boards[ply]):
        return NEXT
    frame["stage"], frame["move"] = NULL_MOVE, NO_MOVE
    play_null(stack, ply)
    skipped = int(margins.null_depth) + depth // 4 + min(surplus // 200, 2)
    return _to_child(stack, ply, depth - 1 - skipped, frame["beta"] - 1, frame["beta"])


@kernel
def _can_wait(board: Array) -> bool:
    """With no horse, cannon or chariot, having to move may itself lose."""
    found = False
    for square in range(SQUARES):
        found |= (board[square] >= HORSE) & (board[square] <= CHARIOT)
    return found


@kernel
def _descend(context: Context, ply: int) -> int:
    stack, frame = context.stack, context.stack.frames[ply]
    if frame["count"] == UNLISTED:
        frame["count"] = list_moves(stack.boards[ply], stack.moves[ply])
        if frame["count"] == 0:
            return ply - MATE
    is_horizon = frame["depth"] <= 0 and not frame["in_check"]
    while True:
        move = next_move(context, ply)
        if move == NO_MOVE:
            return _close(context, ply)
        depth = reduced = frame["depth"] - 1
        if is_horizon or frame["tried"] == 0:
            break
        reduced = max(depth - reduction(context, ply), 0)
        if not skip_futile_moves(context, ply, reduced):
            break
    play(stack, context.network.features, ply, move)
    extends = frame["tried"] < context.margins.extended_checks and ply < stack.frames[0]["depth"]
    if extends and depth >= 0 and _is_checked(stack.boards[ply + 1]):
        depth, reduced = depth + 1, reduced + 1
    frame["move"], frame["child_depth"] = move, depth
    frame["tried"] += 1
    if is_horizon or frame["tried"] == 1:
        frame["stage"] = FULL_WINDOW
        return _to_child(stack, ply, depth, frame["alpha"], frame["beta"])
    reduced = min(max(reduced, 1), depth)
    frame["stage"] = REDUCED if reduced < depth else NULL_WINDOW
    return _to_child(stack, ply, reduced, frame["alpha"], frame["alpha"] + 1)


@kernel
def _to_child(stack: Stack, ply: int, depth: int, alpha: int, beta: int) -> int:
    child = stack.frames[ply + 1]
    child["depth"], child["alpha"], child["beta"] = max(depth, 0), -beta, -alpha
    return UNKNOWN


@kernel
def _resume(context: Context, ply: int, score: int) -> int:
    """With its child's score."""
    stack, frame = context.stack, context.stack.frames[ply]
    alpha, beta = frame["alpha"], frame["beta"]
    if frame["stage"] == NULL_MOVE:
        return NEXT if score < beta else int(beta) if score > MAX_STATIC else score
    if score > alpha and frame["stage"] == REDUCED:
        frame["stage"] = NULL_WINDOW
        return _to_child(stack, ply, frame["child_depth"], alpha, alpha + 1)
    if alpha < score < beta and frame["stage"] == NULL_WINDOW:
        frame["stage"] = FULL_WINDOW
        return _to_child(stack, ply, frame["child_depth"], alpha, beta)
    frame["best"] = max(frame["best"], score)
    if score <= alpha:
        return NEXT
    frame["best_move"] = frame["move"]
    if frame["is_pv"]:
        _extend_line(stack, ply)
    if score < beta:
        frame["alpha"] = score
        return NEXT
    reward_cutoff(stack, ply)
    return _close(context, ply)


@kernel
def _extend_line(stack: Stack, ply: int) -> None:
    length = stack.frames[ply + 1]["line_length"]
    stack.lines[ply, 0], stack.frames[ply]["line_length"] = stack.frames[ply]["move"], length + 1
    for index in range(length):
        stack.lines[ply, index + 1] = stack.lines[ply + 1, index]


@kernel
def _close(context: Context, ply: int) -> int:
    stack, frame = context.stack, context.stack.frames[ply]
    best, move = frame["best"], frame["best_move"]
    bound = LOWER if best >= frame["beta"] else UPPER if move == NO_MOVE else EXACT
    is_quiet = move == NO_MOVE or stack.boards[ply, move % SQUARES] == 0
    # A bound on the wrong side of the static score says nothing about it.
    says = (best > frame["static"]) == (move != NO_MOVE) and abs(best) < MAX_STATIC
    if says and is_quiet and frame["depth"] > 0 and not frame["in_check"]:
        note_error(stack, ply, best - frame["static"])
    move = frame["table_move"] if move == NO_MOVE else move
    if ply > 0:  # the root's moves may be only some of its own
        age, score = stack.state[0]["age"], _from_root(best, ply)
        data = packed(move, score, frame["raw_static"], frame["depth"], bound, age)
        store(context.table, table_key(stack, ply), data)
    return int(best)
