"""Which move a node searches next, and how deeply. The policy head decides most of that."""

import math
from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.network import Activations, Network, activate, policy_head
from sparring.xiangqi.engine.alpha_beta.stack import MAX_STATIC, NO_MOVE, ROOT, Stack
from sparring.xiangqi.rules.attacks import CHEAPEST, ENEMY, OWN, AttackMap
from sparring.xiangqi.rules.board import MAX_MOVES, SQUARES
from sparring.xiangqi.rules.moves import add_legal_moves

LOGS = np.array([0, *map(math.log, range(1, 2 * MAX_MOVES))], np.float32)
WORTH = np.array([0, 1, 2, 2, 4, 4, 9, 0], np.int8)  # by kind; a general captures only safely


class Margins(NamedTuple):
    """Scores are in thousandths of the value before its tanh, and keys in the policy's logits."""

    history_key: float = 3.5  # added for a quiet move that always cuts off
    killer_key: float = 2.2
    reduction_base: float = 1.2
    reduction_by_rank: float = 0.4  # times log(depth) log(rank)
    reduction_by_gap: float = 0.13  # times log(depth), for each logit below the best
    late_gap: float = 4.0  # any move so far below the best, for each ply of depth, is skipped
    futility: float = 115.0  # for each ply of depth
    reverse_futility: float = 95.0
    null_depth: float = 3.0
    extended_checks: float = 1.0  # how many of a node's first moves go a ply deeper if they check


class Context(NamedTuple):
    """All that one thread's search reads and writes."""

    stack: Stack
    network: Network
    seen: Activations
    table: Array
    margins: Margins


@kernel
def activated(context: Context, ply: int) -> int:
    """The number of units above zero, once `seen` is of this ply's position."""
    stack, state = context.stack, context.stack.state[0]
    if state["activated"] != ply:
        board, sums = stack.boards[ply], stack.sums[ply, 0]
        state["units"] = activate(context.network.features, board, sums, context.seen)
        state["activated"] = ply
    return int(state["units"])


@rare_kernel
def list_moves(board: Array, moves: Array) -> int:
    return add_legal_moves(board, moves, 0)


@kernel
def has_sound_capture(board: Array, attacks: AttackMap) -> bool:
    """Pins aside. Most quiet positions end here, with no list of moves."""
    found = False
    for square in range(SQUARES):
        if attacks.tallies[OWN, square] and board[square] < 0:
            found |= _is_sound(CHEAPEST[attacks.tallies[OWN, square]], board, attacks, square)
    return found


@kernel
def _is_sound(kind: int, board: Array, attacks: AttackMap, target: int) -> bool:
    return bool(attacks.tallies[ENEMY, target] == 0 or WORTH[kind] <= WORTH[-board[target]])


@kernel
def keep_sound_captures(stack: Stack, attacks: AttackMap, ply: int) -> None:
    """Ordered by the victim's worth, and then by the cheapest attacker."""
    frame, board, moves, kept = stack.frames[ply], stack.boards[ply], stack.moves[ply], 0
    for move in moves[: frame["count"]]:
        kind, target = board[move // SQUARES], move % SQUARES
        if board[target] and _is_sound(kind, board, attacks, target):
            moves[kept], stack.keys[ply, kept] = move, 10 * WORTH[-board[target]] - WORTH[kind]
            kept += 1
    frame["count"], frame["is_ordered"] = kept, True


@kernel
def next_move(context: Context, ply: int) -> int:
    """Bring the most promising untried move to the front of the untried, or return NO_MOVE.

    The table's move comes first, and often cuts off before the policy is needed.
    """
    stack, frame = context.stack, context.stack.frames[ply]
    moves, keys, first = stack.moves[ply], stack.keys[ply], frame["tried"]
    if first == frame["count"]:
        return NO_MOVE
    if first == 0 and frame["table_move"] != NO_MOVE:
        for index in range(frame["count"]):
            if moves[index] == frame["table_move"]:
                _swap(stack, ply, 0, index)
                return int(moves[0])
    if not frame["is_ordered"]:
        _order(context, ply)
    best = first
    for index in range(first + 1, frame["count"]):
        best = index if keys[index] > keys[best] else best
    _swap(stack, ply, first, best)
    return int(moves[first])


@kernel
def _order(context: Context, ply: int) -> None:
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    board, moves, keys = stack.boards[ply], stack.moves[ply, : frame["count"]], stack.keys[ply]
    units, history = activated(context, ply), stack.history[stack.plies[ROOT + ply]["side"]]
    policy_head(context.network, context.seen, units, board, (moves, keys, stack.checks[ply]))
    frame["top_key"], frame["is_ordered"] = -np.inf, True
    for index, move in enumerate(moves):
        bonus = margins.history_key * history[move] + margins.killer_key * (move == frame["killer"])
        keys[index] += bonus * (board[move % SQUARES] == 0)
        frame["top_key"] = max(frame["top_key"], keys[index])


@kernel
def _swap(stack: Stack, ply: int, a: int, b: int) -> None:
    moves, keys, checks = stack.moves[ply], stack.keys[ply], stack.checks[ply]
    moves[a], moves[b] = moves[b], moves[a]
    keys[a], keys[b] = keys[b], keys[a]
    checks[a], checks[b] = checks[b], checks[a]


@kernel
def reduction(context: Context, ply: int) -> int:
    """In plies, for the move at the front of the untried, which is not the node's first."""
    frame, margins = context.stack.frames[ply], context.margins
    gap = frame["top_key"] - context.stack.keys[ply, frame["tried"]]
    slope = margins.reduction_by_rank * LOGS[frame["tried"] + 1] + margins.reduction_by_gap * gap
    plies = margins.reduction_base + LOGS[max(frame["depth"], 0)] * slope
    plies += (
        0.5 * (not frame["improving"]) - frame["is_pv"] - context.stack.checks[ply, frame["tried"]]
    )
    return max(int(plies), 0)


@kernel
def skip_futile_moves(context: Context, ply: int, reduced_depth: int) -> bool:
    """Drop the untried moves that the policy thinks least of. If the next move is quiet, and too
    late or too far below alpha, drop all quiet moves too. Returns whether the next was dropped."""
    stack, frame, margins = context.stack, context.stack.frames[ply], context.margins
    board, moves, first, depth = stack.boards[ply], stack.moves[ply], frame["tried"], frame["depth"]
    if ply == 0 or frame["best"] < -MAX_STATIC or frame["alpha"] > MAX_STATIC:
        return False
    if stack.keys[ply, first] < frame["top_key"] - margins.late_gap * depth:
        frame["count"] = first  # the rest are lower still
        return True
    if board[moves[first] % SQUARES] or stack.checks[ply, first]:
        return False
    late = first >= (3 + depth * depth) // (2 - frame["improving"])
    hopeless = frame["static"] + margins.futility * (1 + reduced_depth) <= frame["alpha"]
    if not (late or (hopeless and not frame["in_check"])):
        return False
    kept = first
    for index in range(first + 1, frame["count"]):
        if board[moves[index] % SQUARES] or (stack.checks[ply, index] and depth > 1):
            _swap(stack, ply, kept, index)
            kept += 1
    frame["count"] = kept
    return True


@kernel
def reward_cutoff(stack: Stack, ply: int) -> None:
    """The last move that was tried gains, if it is quiet, and the quiet ones before it lose."""
    frame, board = stack.frames[ply], stack.boards[ply]
    if frame["depth"] <= 0 or board[frame["move"] % SQUARES]:
        return
    history, frame["killer"] = stack.history[stack.plies[ROOT + ply]["side"]], frame["move"]
    rate = min(0.01 * frame["depth"], 0.1)
    for move in stack.moves[ply, : frame["tried"]]:
        if not board[move % SQUARES]:
            history[move] += rate * ((1 if move == frame["move"] else -1) - history[move])
