"""The average policy of tabular MCCFR, in place of the policy network."""

from typing import List, Sequence

import numpy as np

from .betting import State, Step
from .cards import HOLES, Array, Board
from .networks import Networks

TABLE = "policy.table"
STREETS = ("preflop", "flop", "turn", "river")
MISMATCH = 100.0


class BlueprintTable(Networks):
    def policy(self, board: Board, path: Sequence[Step], state: State, places: List[int]) -> Array:
        weights, node = self._weights, self._node(path, state)
        centroids = weights["centroids." + STREETS[state.street]]
        nearness = self._views(board)[:, : centroids.shape[1]] @ centroids.T
        buckets = (nearness - np.square(centroids).sum(axis=1) / 2).argmax(axis=1)
        firsts = weights["tree.cells"][node] + buckets * weights["tree.widths"][state.street]
        legal = weights["tree.actions"][node] >= 0
        shares = np.zeros((len(HOLES), len(legal)))
        shares[:, legal] = weights[TABLE][firsts[:, None] + np.arange(legal.sum())]
        probs = shares[:, places] + 1e-6
        probs[:, -1] += shares.sum(axis=1) - shares[:, places].sum(axis=1)  # sizes that it lacks
        return probs / probs.sum(axis=1, keepdims=True)

    def _node(self, path: Sequence[Step], state: State) -> int:
        actions, children, node = self._weights["tree.actions"], self._weights["tree.children"], 0
        for _, action in path:
            if action not in actions[node]:
                return self._most_like(state)
            node = children[node, actions[node].tolist().index(action)]
        return node

    def _most_like(self, state: State) -> int:
        top, owed, actor, street = self._weights["tree.states"].T
        distances = np.abs(np.log(top / state.top)) + np.abs(owed / top - state.owed / state.top)
        unlike = (
            (actor != state.actor) | (street != state.street) | ((owed > 0) != (state.owed > 0))
        )
        return int((distances + MISMATCH * unlike).argmin())
