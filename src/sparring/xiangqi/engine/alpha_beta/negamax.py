"""Principal-variation search, as a loop over an explicit stack.

It can pause before any node and go on later, which is how its caller keeps the time. The steps of
a node each return its score, or NEXT to have its next move searched, or CLOSE once it has no more,
or UNKNOWN once they have set up a child.
"""

from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.captures import list_sound_captures
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.correction import note_error
from sparring.xiangqi.engine.alpha_beta.evaluation import evaluate
from sparring.xiangqi.engine.alpha_beta.history import reward_cutoff
from sparring.xiangqi.engine.alpha_beta.ordering import list_moves, next_move, set_moves, take_hint
from sparring.xiangqi.engine.alpha_beta.pruning import reduction, skip_futile_moves
from sparring.xiangqi.engine.alpha_beta.stack import (
    INFINITE,
    MAJOR,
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
    AGE,
    EXACT,
    LOWER,
    UPPER,
    WAS_PV,
    bound_in,
    depth_in,
    move_in,
    packed,
    probe,
    score_in,
    store,
    was_pv,
)
from sparring.xiangqi.rules.board import SQUARES
from sparring.xiangqi.rules.referee import CLOCK_LIMIT

NEXT = UNKNOWN + 1
CLOSE = UNKNOWN + 2
# A frame's stage: what its child is being searched for.
NULL_MOVE, REDUCED, NULL_WINDOW, FULL_WINDOW = range(4)
FUTILE_DEPTH = 8  # the most at which a static score may stand for a search
RAZOR_DEPTH, UNKNOWN_DEPTH = 3, 4
TRUSTED_CLOCK = CLOCK_LIMIT - 20  # beyond it, a stored score may ignore the coming draw
PLY_MASK = 127  # changes no ply, but spares each index the compiler's test for a negative one


@rare_kernel
def search(context: Context, nodes: int) -> bool:
    """Go on for so many nodes. True once the root has its score, which is then in the state.

    The caller sets the root's window, depth and moves.
    """
    state = context.stack.state[0]
    ply = state["ply"]
    for _ in range(nodes):
        state["nodes"] += 1
        score = _open(context, ply & PLY_MASK)
        while score != UNKNOWN:
            if score == NEXT:
                score = _descend(context, ply & PLY_MASK)
            elif score == CLOSE:
                score = _close(context, ply & PLY_MASK)
            elif ply == 0:
                state["score"] = score
                return True
            else:
                ply -= 1
                score = _resume(context, ply & PLY_MASK, -score)
        ply += 1
    state["ply"] = ply
    return False


@kernel
def _open(context: Context, ply: int) -> int:
    stack, frame = context.stack, context.stack.frames[ply]
    frame["line_length"] = 0
    frame["is_pv"] = frame["beta"] - frame["alpha"] > 1 or ply == 0
    data = probe(context.table, table_key(stack, ply))
    if ply > 0:
        score = _known_score(stack, ply, data)
        if score != UNKNOWN:
            return score
    evaluate(context, ply, data)
    if ply == MAX_PLY - 1:
        return 0 if frame["in_check"] else int(frame["static"])

    frame["was_pv"] = frame["is_pv"] or was_pv(data)
    frame["best"], frame["best_move"] = -INFINITE, NO_MOVE
    frame["tried"], frame["is_ordered"] = 0, False
    if ply == 0:
        set_moves(stack, ply, frame["listed"])
        return NEXT
    frame["table_move"] = move_in(data)
    may_prune = not (frame["in_check"] or frame["is_pv"])
    is_hopeless = frame["static"] + context.margins.razor * frame["depth"] < frame["alpha"]
    if may_prune and is_hopeless and frame["depth"] <= RAZOR_DEPTH and frame["alpha"] < MAX_STATIC:
        frame["depth"] = 0  # razoring: only a capture could save it
    if frame["depth"] <= 0 and not frame["in_check"]:
        return _stand_pat(context, ply)

    take_hint(stack, ply)
    is_deep = frame["depth"] >= UNKNOWN_DEPTH
    if is_deep and not (frame["has_hint"] or frame["in_check"]):
        frame["depth"] -= 1  # an unknown node is seldom an important one
    return _prune_early(context, ply) if may_prune else NEXT


@kernel
def _known_score(stack: Stack, ply: int, data: int) -> int:
    """By the rules or from the table, or else UNKNOWN."""
    frame, now = stack.frames[ply], stack.plies[ROOT + ply]
    if now["clock"] >= CLOCK_LIMIT:
        return 0 if list_moves(stack.boards[ply], stack.moves[ply]) else ply - MATE
    if frame["force"] + frame["their_force"] == 0:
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
def _stand_pat(context: Context, ply: int) -> int:
    """At the horizon a side may stop, or make a capture that loses nothing."""
    frame = context.stack.frames[ply]
    frame["best"] = frame["static"]
    if frame["best"] >= frame["beta"]:
        return CLOSE
    frame["alpha"], frame["is_ordered"] = max(frame["alpha"], frame["best"]), True
    count = list_sound_captures(context, ply)
    set_moves(context.stack, ply, count)
    return NEXT if count else CLOSE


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
    # With no horse, cannon or chariot, having to move may itself lose.
    if depth < 2 or stack.frames[ply - 1]["move"] == NO_MOVE or frame["force"] < MAJOR:
        return NEXT
    frame["stage"] = NULL_MOVE
    play_null(stack, ply)
    skipped = int(margins.null_depth + depth * margins.null_by_depth) + min(surplus // 200, 2)
    return _to_child(stack, ply, depth - 1 - skipped, frame["beta"] - 1, frame["beta"])


@kernel
def _descend(context: Context, ply: int) -> int:
    stack, frame = context.stack, context.stack.frames[ply]
    is_horizon = frame["depth"] <= 0 and not frame["in_check"]
    is_first = frame["tried"] == 0
    while True:
        move = next_move(context, ply)
        if move == NO_MOVE:
            return CLOSE if frame["listed"] else ply - MATE
        depth = reduced = frame["depth"] - 1
        if is_horizon or is_first:
            break
        reduced = max(depth - reduction(context, ply), 0)
        if not skip_futile_moves(context, ply, reduced):
            break
    play(stack, context.table, ply, move)
    is_early = is_first and depth >= 0 and ply < stack.frames[0]["depth"]
    if is_early and stack.frames[ply + 1]["in_check"]:
        depth += 1
    frame["child_depth"] = depth
    frame["tried"] += 1
    if is_horizon or is_first:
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
    # The root needs a line even for a move that fails high, since its time may end there.
    if score > alpha and (score < beta or ply == 0) and frame["stage"] == NULL_WINDOW:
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
    return CLOSE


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
    if ply == 1 and bound == UPPER and frame["depth"] > 0:  # no reply held, so show the likeliest
        stack.lines[ply, 0], frame["line_length"] = stack.moves[ply, 0], 1
    move = frame["table_move"] if move == NO_MOVE else move
    if ply > 0:  # the root's moves may be only some of its own
        data = packed(move, _from_root(best, ply), frame["raw_static"], frame["depth"], bound)
        data |= frame["was_pv"] << WAS_PV | stack.state[0]["age"] << AGE
        store(context.table, table_key(stack, ply), data)
    return int(best)
