"""PUCT: Silver et al., "A general reinforcement learning algorithm...", Science 2018."""

import math

from sparring.algorithms.alphazero.search.tree import (
    NONE,
    Tree,
    edge_value,
    edge_visits,
    is_settled,
)
from sparring.kernels.compiled import kernel

UNTRIED_DISCOUNT = 0.2
AWAITED_DISCOUNT = 0.3  # an awaited leaf counts as a visit that came out this much worse


@kernel
def pick(tree: Tree, index: int, untried: int, exploration: float) -> int:
    """An edge that is not settled, or NONE. `untried` is the best of those, or NONE."""
    node = tree.nodes[index]
    reach = exploration * math.sqrt(node["visits"] + node["awaited"])
    best, best_score, mass = NONE, -math.inf, 0.0
    for edge in range(node["first"], node["first"] + node["tried"]):
        mass += tree.priors[edge]
        if not is_settled(tree, edge):
            awaited = tree.nodes[tree.children[edge]]["awaited"]
            visits = edge_visits(tree, edge) + awaited
            value = edge_value(tree, edge) - AWAITED_DISCOUNT * awaited / visits
            score = value + reach * tree.priors[edge] / (1 + visits)
            if score > best_score:
                best, best_score = edge, score
    if untried != NONE:
        # An untried move is presumed a little worse than the position, the more so
        # the more of the policy has been tried.
        presumed = node["total"] / node["visits"] - UNTRIED_DISCOUNT * math.sqrt(mass)
        if best == NONE or presumed + reach * tree.priors[untried] > best_score:
            best = untried
    return int(best)
