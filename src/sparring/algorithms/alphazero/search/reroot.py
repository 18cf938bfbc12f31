"""Keeps the part of a tree that is still in play."""

from sparring.algorithms.alphazero.search.tree import NONE, Tree
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel


@kernel
def reroot(tree: Tree, root: int, places: Array) -> tuple[int, int]:
    """Move a node and all below it to the front; returns the nodes and edges kept.

    `places` has room for every node. Parents stand before their children, and edges in their
    nodes' order, so nothing is overwritten before it has been moved.
    """
    nodes = 0
    for index in range(len(places)):
        inside = index == root or (index > root and places[tree.nodes[index]["parent"]] != NONE)
        places[index] = nodes if inside else NONE
        nodes += inside
    edges = 0
    for index in range(root, len(places)):
        if places[index] == NONE:
            continue
        tree.nodes[places[index]] = tree.nodes[index]
        node = tree.nodes[places[index]]
        for offset in range(node["count"]):
            old, new = node["first"] + offset, edges + offset
            tree.actions[new], tree.keys[new] = tree.actions[old], tree.keys[old]
            tree.priors[new] = tree.priors[old]
            if offset < node["tried"]:
                tree.children[new] = places[tree.children[old]]
        node["first"], node["parent"] = edges, places[node["parent"]] if index > root else NONE
        edges += node["count"]
    return nodes, edges
