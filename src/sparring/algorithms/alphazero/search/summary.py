"""What a finished search says about each root's moves."""

import math
from typing import NamedTuple

import numpy as np

from sparring.algorithms.alphazero.search.descent import Rule
from sparring.algorithms.alphazero.search.gumbel import value_transform
from sparring.algorithms.alphazero.search.tree import (
    DRAW,
    LOSS,
    UNPROVEN,
    WIN,
    Tree,
    edge_proof,
    edge_value,
    edge_visits,
)
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel


class Summary(NamedTuple):
    """B roots and their M moves, which are not in the order that the game listed them."""

    moves: Array  # [M]
    priors: Array  # [M]
    policy: Array  # [M], the training target
    visits: Array  # [M]
    values: Array  # [M], for the root's player; NaN where untried
    proofs: Array  # [M]
    best: Array  # [B], indices into the above
    raw_values: Array  # [B], the network's own, for the root's player

    def root_values(self) -> Array:
        """[B], the best move's. It is untried if all that were tried lose, and then the
        network's value is all that is known."""
        values = self.values[self.best]
        return np.where(np.isnan(values), self.raw_values, values)


def summarise(tree: Tree, rule: Rule, roots: int, moves: int) -> Summary:
    summary = Summary(
        tree.actions[:moves].copy(),
        tree.priors[:moves].copy(),
        np.empty(moves, np.float32),
        np.zeros(moves, np.int32),
        np.full(moves, np.nan, np.float32),
        np.full(moves, UNPROVEN, np.int8),
        np.empty(roots, np.int64),
        tree.nodes["raw_value"][:roots].copy(),
    )
    _summarise(tree, rule, summary)
    return summary


@kernel
def _summarise(tree: Tree, rule: Rule, out: Summary) -> None:
    for root in range(len(out.best)):
        node = tree.nodes[root]
        for edge in range(node["first"], node["first"] + node["tried"]):
            out.visits[edge], out.values[edge] = edge_visits(tree, edge), edge_value(tree, edge)
            out.proofs[edge] = edge_proof(tree, edge)
        out.best[root] = _best_move(tree, root, rule, out)
        _set_policy(tree, root, rule, out)


@kernel
def _best_move(tree: Tree, root: int, rule: Rule, out: Summary) -> int:
    """The quickest win; else the most visited move that is not lost; else the slowest loss."""
    node = tree.nodes[root]
    gain, top, _ = value_transform(tree, root, rule.constant)
    best, best_rank = node["first"], (-math.inf, 0.0, 0.0)
    for edge in range(node["first"], node["first"] + node["count"]):
        proof, visits = out.proofs[edge], float(out.visits[edge])
        if proof == WIN or proof == LOSS:
            distance = tree.nodes[tree.children[edge]]["distance"]
            rank = (float(proof), -float(proof * distance), float(tree.keys[edge]))
        elif visits == 0 or node["proof"] == DRAW:
            rank = (0.0, 0.0, float(tree.keys[edge]))
        elif rule.gumbel:
            rank = (0.0, visits, tree.keys[edge] + gain * (out.values[edge] - top))
        else:
            rank = (0.0, visits, float(out.values[edge]))
        if rank > best_rank:
            best, best_rank = edge, rank
    return int(best)


@kernel
def _set_policy(tree: Tree, root: int, rule: Rule, out: Summary) -> None:
    """Gumbel's improved policy or PUCT's visit shares, over the moves that proofs leave open."""
    node = tree.nodes[root]
    first, end = node["first"], node["first"] + node["count"]
    gain, top, untried_bonus = value_transform(tree, root, rule.constant)
    untried_boost, total = math.exp(untried_bonus), 0.0
    for edge in range(first, end):
        if node["proof"] == WIN:
            weight = 1.0 if out.proofs[edge] == WIN else 0.0
        elif out.proofs[edge] == LOSS:
            weight = 0.0
        elif not rule.gumbel:
            weight = float(out.visits[edge])
        elif out.visits[edge]:
            weight = tree.priors[edge] * math.exp(gain * (out.values[edge] - top))
        else:
            weight = tree.priors[edge] * untried_boost
        out.policy[edge] = weight
        total += out.policy[edge]
    if total == 0:  # all that was tried loses
        out.policy[out.best[root]] = total = 1.0
    for edge in range(first, end):
        out.policy[edge] /= total
