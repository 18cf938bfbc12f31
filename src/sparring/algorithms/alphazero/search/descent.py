"""A wave of simulations in every tree: each from the root down to a move that nobody has tried.

The simulations of one round of sequential halving begin with different moves, so a wave is a round.
PUCT is exact one simulation at a time; in a wider wave it shuns the lines that it already awaits.
"""

from typing import NamedTuple

from sparring.algorithms.alphazero.search.gumbel import pick_at_root, pick_below_root
from sparring.algorithms.alphazero.search.puct import pick
from sparring.algorithms.alphazero.search.tree import (
    NONE,
    UNPROVEN,
    WIN,
    Leaves,
    Tree,
    back_up,
    expect,
    next_untried,
    set_priors,
)
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel


class Rule(NamedTuple):
    gumbel: bool
    constant: float  # Gumbel's value scale, or PUCT's c
    schedule: Array  # `halving_schedule`


@kernel
def descend(tree: Tree, rule: Rule, left: Array, out: Leaves) -> int:
    """Returns the number of leaves. `left` counts down each root's simulations, and each root
    has an equal share of `out`. A simulation that needs no network is finished here."""
    found, width = 0, len(out.games) // len(left)
    for root in range(len(left)):
        start, wanted = found, _wanted(tree, root, rule, left[root])
        for _ in range(min(width, left[root])):
            if _wanted(tree, root, rule, left[root]) != wanted:
                break
            leaves = _simulate(tree, root, _pick_first(tree, root, rule, wanted), rule, out, found)
            if leaves == NONE:
                left[root] *= found > start  # with no leaf to come, nothing can change
                break
            left[root] -= 1
            found += leaves
    return found


@kernel
def _wanted(tree: Tree, root: int, rule: Rule, left: int) -> int:
    """The visits that the moves of the present round have had."""
    if not rule.gumbel or left == 0:
        return 0
    considered = min(tree.nodes[root]["count"], rule.schedule.shape[1] - 1)
    return int(rule.schedule[len(rule.schedule) - left, considered])


@kernel
def _simulate(tree: Tree, root: int, edge: int, rule: Rule, out: Leaves, place: int) -> int:
    """From that edge on: 1 if it put a leaf at that place, 0 if it needs none, NONE if stuck."""
    index, path, depth = root, out.paths[place], 0
    while edge != NONE:
        path[depth] = tree.actions[edge]
        depth += 1
        if edge >= tree.nodes[index]["first"] + tree.nodes[index]["tried"]:
            out.games[place], out.parents[place], out.depths[place] = root, index, depth
            expect(tree, index, 1)
            return 1
        index = tree.children[edge]
        if tree.nodes[index]["proof"] != UNPROVEN or depth == len(path):
            back_up(tree, index)
            return 0
        edge = _pick_next(tree, index, rule)
    return NONE


@kernel
def _pick_first(tree: Tree, root: int, rule: Rule, wanted: int) -> int:
    node, untried = tree.nodes[root], next_untried(tree, root)
    if node["proof"] != UNPROVEN:
        if node["proof"] != WIN or node["distance"] == 1:
            return NONE
        if untried != NONE:  # the rest of the budget looks for a quicker win
            return untried
    if not rule.gumbel:
        return pick(tree, root, untried, rule.constant)
    if wanted == 0 and untried != NONE:
        return untried
    edge = pick_at_root(tree, root, wanted, rule.constant)
    return untried if edge == NONE else edge


@kernel
def _pick_next(tree: Tree, index: int, rule: Rule) -> int:
    if tree.nodes[index]["lined_up"] == 0:
        set_priors(tree, index)
    untried = next_untried(tree, index)
    if rule.gumbel:
        return pick_below_root(tree, index, rule.constant)
    return pick(tree, index, untried, rule.constant)
