"""A short alpha-beta search in each of many games, without a return to Python between them."""

import math
from typing import NamedTuple

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.context import Context, set_root
from sparring.xiangqi.engine.alpha_beta.negamax import search
from sparring.xiangqi.engine.alpha_beta.ordering import bring_best_to, order
from sparring.xiangqi.engine.alpha_beta.stack import INFINITE, MAX_STATIC, table_key
from sparring.xiangqi.engine.alpha_beta.table import move_in, probe
from sparring.xiangqi.rules.referee import Games

MOST_DEPTH = 24
MOST_OVERRUN = 8  # times the nodes, after which a depth is given up
ENDLESS = 2**62
EXPLORING_TEMPERATURE = 2.0
SURELY_FIRST = 1000  # logits


class Roots(NamedTuple):
    """B games, whose positions have M legal moves between them."""

    rows: Array  # [B]
    counts: Array  # [B]
    moves: Array  # [M]
    noise: Array  # [M], Gumbel's


class Verdicts(NamedTuple):
    best: Array  # [B] moves
    scores: Array  # [B], the values before their tanh
    sampled: Array  # [B] moves, drawn from a flattened policy


@rare_kernel
def search_each(
    context: Context, games: Games, roots: Roots, limits: tuple[int, int], out: Verdicts
) -> None:
    """`limits` are the root moves to consider, and the nodes after which no depth is begun."""
    stack, root = context.stack, context.stack.frames[0]
    considered, nodes = limits
    start = 0
    for index, row in enumerate(roots.rows):
        count = roots.counts[index]
        set_root(context, games.boards[row], games.plies[row, : games.last[row] + 1])
        for place in range(count):
            stack.moves[0, place] = roots.moves[start + place]
        root["count"], root["listed"] = count, min(count, considered)
        root["table_move"] = move_in(probe(context.table, table_key(stack, 0)))
        out.sampled[index] = _sample_moves(context, roots.noise[start : start + count])
        out.scores[index] = _deepen(context, nodes) / context.network.score_scale[0]
        out.best[index] = root["table_move"]
        start += count


@kernel
def _sample_moves(context: Context, noise: Array) -> int:
    """Bring a sample of the policy to the front, with the move that the last search expected.

    Returns one move of the flattened policy.
    """
    stack, root = context.stack, context.stack.frames[0]
    moves, keys = stack.moves[0], stack.keys[0]
    order(context, 0)
    sampled, sampled_key = moves[0], -math.inf
    for index in range(len(noise)):
        flattened = keys[index] / EXPLORING_TEMPERATURE + noise[index]
        if flattened > sampled_key:
            sampled, sampled_key = moves[index], flattened
        keys[index] += noise[index] + SURELY_FIRST * (moves[index] == root["table_move"])
    for place in range(root["listed"]):
        bring_best_to(stack, 0, place)
    return int(sampled)


@kernel
def _deepen(context: Context, nodes: int) -> int:
    """Returns the score, and leaves the best move as the root's `table_move`."""
    root, state = context.stack.frames[0], context.stack.state[0]
    score = 0
    for depth in range(1, MOST_DEPTH):
        root["alpha"], root["beta"], root["depth"], state["ply"] = -INFINITE, INFINITE, depth, 0
        if not search(context, MOST_OVERRUN * nodes if depth > 1 else ENDLESS):
            break
        score, root["table_move"] = root["best"], root["best_move"]
        if state["nodes"] >= nodes or abs(score) > MAX_STATIC:
            break
    return score
