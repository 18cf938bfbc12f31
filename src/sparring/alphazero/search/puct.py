"""PUCT: Silver et al., "A general reinforcement learning algorithm...", Science 2018."""

import math

from sparring.alphazero.search.tree import NONE, Tree, edge_value, edge_visits, is_settled
from sparring.compiled import kernel

UNTRIED_DISCOUNT = 0.2


@kernel
def pick(tree: Tree, index: int, exploration: float) -> int:
    """An edge that is not settled, or NONE."""
    node = tree.nodes[index]
    untried = node["first"] + node["tried"]
    reach = exploration * math.sqrt(node["visits"])
    best, best_score, mass = NONE, -math.inf, 0.0
    for edge in range(node["first"], untried):
        mass += tree.priors[edge]
        if not is_settled(tree, edge):
            bonus = reach * tree.priors[edge] / (1 + edge_visits(tree, edge))
            score = edge_value(tree, edge) + bonus
            if score > best_score:
                best, best_score = edge, score
    if node["tried"] < node["count"]:
        # An untried move is presumed a little worse than the position, the more so
        # the more of the policy has been tried.
        presumed = node["total"] / node["visits"] - UNTRIED_DISCOUNT * math.sqrt(mass)
        if best == NONE or presumed + reach * tree.priors[untried] > best_score:
            best = untried
    return int(best)
