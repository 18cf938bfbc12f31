"""The trees of a batch, and how they grow.

Nodes 0 to B - 1 are the roots. A node's edges lie together, those already tried first and then
the most promising of the rest, so choosing among them costs no more than the number tried.
"""

import math
from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel

WIN, DRAW, LOSS, UNPROVEN = 1, 0, -1, 2
NONE = -1
LEAST_PRIOR = 1e-30  # so that a prior's logarithm is finite

# Values and proofs are for the node's own player; `sign` turns them into its parent's.
NODE = np.dtype(
    [
        ("first", "i4"),  # edge
        ("count", "i4"),  # of edges
        ("tried", "i4"),
        ("lined_up", "i4"),  # edges that are in their final place
        ("parent", "i4"),
        ("visits", "i4"),  # its own evaluation included
        ("total", "f4"),  # of the values of those visits
        ("raw_value", "f4"),  # the network's value
        ("distance", "i2"),  # plies to the end of a proven game
        ("awaited", "i2"),  # leaves of the present wave that lie below it
        ("fresh", "i2"),  # those of them that are its children
        ("proof", "i1"),
        ("player", "i1"),
        ("sign", "i1"),
    ],
    align=True,
)


class Tree(NamedTuple):
    nodes: Array  # of NODE
    actions: Array  # [edges]
    keys: Array  # [edges], logits; at a root, with its noise. Untried edges go in this order.
    priors: Array  # [edges], set when the node is first descended through
    children: Array  # [edges], set where tried


class Leaves(NamedTuple):
    """Room for the L new positions of a wave."""

    games: Array  # [L]
    parents: Array  # [L]
    paths: Array  # [L, MAX_PATH]
    depths: Array  # [L]


class Evaluated(NamedTuple):
    """What the game and the network said of the leaves."""

    counts: Array
    players: Array
    endings: Array
    results: Array
    values: Array
    wins: Array  # [M], the moves that win at once; empty if nobody looked


@kernel
def attach(tree: Tree, parents: Array, leaves: Evaluated, node: int, edge: int) -> None:
    """Add the leaves from index `node` on, their edges being in place from `edge` on."""
    first_edge = edge
    for index, parent in enumerate(parents):
        leaf = tree.nodes[node]
        leaf["first"], leaf["count"], leaf["tried"] = edge, leaves.counts[index], 0
        leaf["parent"], leaf["player"], leaf["sign"] = parent, leaves.players[index], 1
        leaf["visits"], leaf["total"], leaf["raw_value"] = 0, 0, leaves.values[index]
        leaf["proof"], leaf["distance"], leaf["lined_up"] = UNPROVEN, 0, 0
        leaf["awaited"], leaf["fresh"] = 0, 0
        if parent != NONE:  # a root is searched even if the rules call it a draw
            above = tree.nodes[parent]
            tree.children[above["first"] + above["tried"]] = node
            above["tried"] += 1
            expect(tree, parent, -1)
            leaf["sign"] = 1 if above["player"] == leaf["player"] else -1
            if leaves.endings[index]:
                leaf["proof"] = leaves.results[index]
            elif _has_win(leaves, edge - first_edge, leaf["count"]):
                leaf["proof"], leaf["distance"] = WIN, 1
        back_up(tree, node)
        node += 1
        edge += leaf["count"]


@kernel
def _has_win(leaves: Evaluated, first: int, count: int) -> bool:
    """With `any`, loading this from the cache would import SciPy."""
    found = False
    for wins in leaves.wins[first : first + count]:
        found |= wins
    return found


@kernel
def expect(tree: Tree, parent: int, change: int) -> None:
    """Count a leaf into the present wave, or out of it."""
    tree.nodes[parent]["fresh"] += change
    while parent != NONE:
        tree.nodes[parent]["awaited"] += change
        parent = tree.nodes[parent]["parent"]


@kernel
def back_up(tree: Tree, index: int) -> None:
    """Count one visit to a node and all above it, passing on whatever is now proven."""
    node = tree.nodes[index]
    value = node["raw_value"]
    while True:
        proven = node["proof"] != UNPROVEN
        if proven:
            value = node["proof"]
        node["visits"] += 1
        node["total"] += value
        if node["parent"] == NONE:
            return
        value *= node["sign"]
        if proven:
            _prove(tree, node["parent"])
        node = tree.nodes[node["parent"]]


@kernel
def _prove(tree: Tree, index: int) -> None:
    """A node is won if one move wins, and otherwise proven once all of its moves are."""
    node = tree.nodes[index]
    complete, best, distance = node["tried"] == node["count"], LOSS, 0
    for edge in range(node["first"], node["first"] + node["tried"]):
        proof, plies = edge_proof(tree, edge), tree.nodes[tree.children[edge]]["distance"] + 1
        if proof == UNPROVEN:
            complete = False
        elif proof > best or (proof == best and (plies < distance) == (proof == WIN)):
            best, distance = proof, plies
    if best == WIN or complete:
        node["proof"], node["distance"] = best, distance


@kernel
def edge_proof(tree: Tree, edge: int) -> int:
    child = tree.nodes[tree.children[edge]]
    return UNPROVEN if child["proof"] == UNPROVEN else int(child["proof"] * child["sign"])


@kernel
def edge_value(tree: Tree, edge: int) -> float:
    child = tree.nodes[tree.children[edge]]
    value = child["total"] / child["visits"] if child["proof"] == UNPROVEN else child["proof"]
    return float(value * child["sign"])


@kernel
def edge_visits(tree: Tree, edge: int) -> int:
    return int(tree.nodes[tree.children[edge]]["visits"])


@kernel
def is_settled(tree: Tree, edge: int) -> bool:
    """Won or lost for certain, so that another visit would teach nothing."""
    return abs(edge_proof(tree, edge)) == 1


@kernel
def set_priors(tree: Tree, index: int) -> None:
    first = tree.nodes[index]["first"]
    end = first + tree.nodes[index]["count"]
    top, total = tree.keys[first], 0.0
    for edge in range(first, end):
        top = max(top, tree.keys[edge])
    for edge in range(first, end):
        tree.priors[edge] = math.exp(tree.keys[edge] - top)
        total += tree.priors[edge]
    for edge in range(first, end):
        tree.priors[edge] = max(tree.priors[edge] / total, LEAST_PRIOR)


@kernel
def next_untried(tree: Tree, index: int) -> int:
    """Of the edges that are neither tried nor awaited, the one with the highest key, or NONE."""
    node = tree.nodes[index]
    place = node["tried"] + node["fresh"]
    front, end = int(node["first"] + place), node["first"] + node["count"]
    if front == end:
        return NONE
    if node["lined_up"] > place:
        return front
    node["lined_up"] += 1
    best, top = front, tree.keys[front]
    for edge in range(front + 1, end):
        if tree.keys[edge] > top:
            best, top = edge, tree.keys[edge]
    tree.keys[front], tree.keys[best] = top, tree.keys[front]
    tree.actions[front], tree.actions[best] = tree.actions[best], tree.actions[front]
    tree.priors[front], tree.priors[best] = tree.priors[best], tree.priors[front]
    return front
