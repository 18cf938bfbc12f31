"""What a player keeps of a street that it has solved."""

import threading

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES, TURN, UNSEEN
from sparring.holdem.cards.ranges import possible_holes
from sparring.holdem.rules.betting import ACTOR
from sparring.holdem.solver.solver import Solver
from sparring.kernels.arrays import Array, Floats

# No hole is impossible: after an action, this much of the range before it is kept.
OWN_SLACK, THEIR_SLACK = 1e-6, 0.005


class Solved:
    """The N nodes that are left of one street, for one seat. A limit is the opponent's
    counterfactual value if it responds best."""

    def __init__(self, solver: Solver, seat: int, ranges: Array) -> None:
        self.tree, self._seat, self._ranges = solver.game.subgame[0], seat, ranges
        # [N, holes], of the action that leads to each node
        self.probs = np.ones((len(self.tree.states), ranges.shape[1]), np.float32)
        for node in self.tree.layout.decisions.tolist():
            self.probs[self.tree.children(node)] = solver.policy(node)
        self._solver: Solver | None = solver
        self._limits: Floats = np.zeros(0, np.float32)
        self._lock = threading.Lock()  # an agent may be shared, and a solver may not
        # A flop's limits take long, and are seldom needed. Any other solver is too large to keep.
        if not solver.game.leaf_values:
            self._all_limits()
        self._river_limits = _river_limits(solver, 1 - seat)

    def ranges_at(self, node: int) -> Array:
        ranges = self._ranges.copy()
        while node:
            actor = self.tree.states[self.tree.parents[node], ACTOR]
            ranges[actor] *= self.probs[node] + (OWN_SLACK if actor == self._seat else THEIR_SLACK)
            node = self.tree.parents[node]
        return ranges

    def limits(self, node: int) -> Array:
        """Against its own range there, scaled to sum to 1."""
        return np.asarray(self._all_limits()[node] / self.ranges_at(node)[self._seat].sum())

    def river_limits(self, leaf: int, river: int) -> Array:
        """The same, once that card has come."""
        own = self.ranges_at(leaf)[self._seat] @ possible_holes(np.array([river]))
        root = self.tree.layout.leaves.tolist().index(leaf)
        return np.asarray(self._river_limits[river][root] / own)

    def _all_limits(self) -> Floats:
        with self._lock:
            if self._solver:
                self._limits = self._solver.values(
                    1 - self._seat, range(len(self.probs)), best=True
                )
                self._solver = None
        return self._limits


def _river_limits(solver: Solver, opponent: int) -> dict[int, Floats]:
    board, roots = solver.game.runouts.board, range(len(solver.game.subgame[0].layout.leaves))
    if len(board) != BOARD_SIZES[TURN]:
        return {}
    rivers = np.setdiff1d(np.arange(UNSEEN), board).tolist()
    return {river: solver.values(opponent, roots, [river], best=True) for river in rivers}
