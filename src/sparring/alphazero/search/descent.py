"""One simulation in every tree: from the root down to a move that nobody has tried."""

from typing import NamedTuple

from sparring.alphazero.search.gumbel import pick_at_root, pick_below_root
from sparring.alphazero.search.puct import pick
from sparring.alphazero.search.tree import (
    NONE,
    UNPROVEN,
    WIN,
    Leaves,
    Tree,
    back_up,
    line_up_next,
    set_priors,
)
from sparring.arrays import Array
from sparring.compiled import kernel


class Rule(NamedTuple):
    gumbel: bool
    constant: float  # Gumbel's value scale, or PUCT's c
    schedule: Array  # `halving_schedule`


@kernel
def descend(tree: Tree, rule: Rule, simulation: int, out: Leaves) -> int:
    """Returns the number of leaves. A simulation that needs no network is finished here."""
    found = 0
    for root in range(len(out.games)):
        index, path = root, out.paths[found]
        edge = _pick_first(tree, root, rule, simulation)
        depth = 0
        while edge != NONE:
            path[depth] = tree.actions[edge]
            depth += 1
            if edge == tree.nodes[index]["first"] + tree.nodes[index]["tried"]:
                out.games[found], out.parents[found], out.depths[found] = root, index, depth
                found += 1
                break
            index = tree.children[edge]
            if tree.nodes[index]["proof"] != UNPROVEN or depth == len(path):
                back_up(tree, index)
                break
            edge = _pick_next(tree, index, rule)
    return found


@kernel
def _pick_first(tree: Tree, root: int, rule: Rule, simulation: int) -> int:
    node = tree.nodes[root]
    line_up_next(tree, root)
    if node["proof"] != UNPROVEN:
        if node["proof"] != WIN or node["distance"] == 1:
            return NONE
        # The rest of the budget looks for a quicker win.
        if node["tried"] < node["count"]:
            return int(node["first"] + node["tried"])
    if not rule.gumbel:
        return pick(tree, root, rule.constant)
    considered = min(node["count"], rule.schedule.shape[1] - 1)
    return pick_at_root(tree, root, rule.schedule[simulation, considered], rule.constant)


@kernel
def _pick_next(tree: Tree, index: int, rule: Rule) -> int:
    if tree.nodes[index]["lined_up"] == 0:
        set_priors(tree, index)
    line_up_next(tree, index)
    if rule.gumbel:
        return pick_below_root(tree, index, rule.constant)
    return pick(tree, index, rule.constant)
