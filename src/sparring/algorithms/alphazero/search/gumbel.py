"""Gumbel AlphaZero: Danihelka et al., "Policy improvement by planning with Gumbel", ICLR 2022.

Each `pick` returns an edge that is not settled, or NONE.
"""

import functools
import math

import numpy as np

from sparring.algorithms.alphazero.search.tree import (
    LOSS,
    NONE,
    Tree,
    edge_proof,
    edge_value,
    edge_visits,
    is_settled,
)
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel

VISIT_OFFSET = 50
LEAST_SPREAD = 1e-6


@functools.lru_cache(maxsize=8)
def halving_schedule(root_moves: int, simulations: int) -> Array:
    """[simulation, moves considered] is the visits that the move to try next has had so far."""
    table = np.zeros((simulations, root_moves + 1), np.int32)
    for considered in range(1, root_moves + 1):
        phases = max(1, math.ceil(math.log2(considered)))
        sequence: list[int] = []
        left, visits = considered, 0
        while len(sequence) < simulations:
            for _ in range(max(1, simulations // (phases * left))):
                sequence += [visits] * left
                visits += 1
            left = max(min(2, considered), left // 2)
        table[:, considered] = sequence[:simulations]
    return table


@kernel
def value_transform(tree: Tree, index: int, scale: float) -> tuple[float, float, float]:
    """The paper's sigma at a node, as (gain, top, untried).

    A tried edge's bonus is gain * (value - top), and `untried` is that of all the others.
    Lost moves are left out: one blunder would otherwise flatten every real difference.
    """
    node = tree.nodes[index]
    mass, weighted, most, low, top = 0.0, 0.0, 0, math.inf, -math.inf
    for edge in range(node["first"], node["first"] + node["tried"]):
        if edge_proof(tree, edge) != LOSS:
            value = edge_value(tree, edge)
            mass += tree.priors[edge]
            weighted += tree.priors[edge] * value
            most, low, top = max(most, edge_visits(tree, edge)), min(low, value), max(top, value)
    if mass == 0:
        return 0.0, 0.0, 0.0
    mixed = (node["raw_value"] + (node["visits"] - 1) * weighted / mass) / node["visits"]
    if node["tried"] < node["count"]:
        low, top = min(low, mixed), max(top, mixed)
    gain = (VISIT_OFFSET + most) * scale / max(top - low, LEAST_SPREAD)
    return gain, top, gain * (min(mixed, top) - top)


@kernel
def pick_at_root(tree: Tree, index: int, wanted: int, scale: float) -> int:
    """Sequential halving: the best tried move of those with `wanted` visits, or the nearest."""
    node = tree.nodes[index]
    gain, top, _ = value_transform(tree, index, scale)
    best, best_rank = NONE, (-math.inf, 0.0)
    for edge in range(node["first"], node["first"] + node["tried"]):
        if not (is_settled(tree, edge) or tree.nodes[tree.children[edge]]["awaited"]):
            visits = edge_visits(tree, edge)
            score = tree.keys[edge] + gain * (edge_value(tree, edge) - top)
            rank = (float(visits if visits <= wanted else -visits), score)
            if rank > best_rank:
                best, best_rank = edge, rank
    return int(best)


@kernel
def pick_below_root(tree: Tree, index: int, scale: float) -> int:
    """The move whose share of visits lags furthest behind the improved policy."""
    node = tree.nodes[index]
    first, untried = node["first"], node["first"] + node["tried"]
    if node["tried"] == 0:
        return int(first)
    gain, top, untried_bonus = value_transform(tree, index, scale)
    total, untried_mass = 1e-300, 1.0
    for edge in range(first, untried):
        untried_mass -= tree.priors[edge]
        if not is_settled(tree, edge):
            total += tree.priors[edge] * math.exp(gain * (edge_value(tree, edge) - top))
    best, best_lag = NONE, -math.inf
    if node["tried"] < node["count"]:
        total += max(untried_mass, tree.priors[untried]) * math.exp(untried_bonus)
        best, best_lag = untried, tree.priors[untried] * math.exp(untried_bonus) / total
    for edge in range(first, untried):
        if not is_settled(tree, edge):
            share = tree.priors[edge] * math.exp(gain * (edge_value(tree, edge) - top)) / total
            lag = share - edge_visits(tree, edge) / node["visits"]
            if lag > best_lag:
                best, best_lag = edge, lag
    return int(best)
