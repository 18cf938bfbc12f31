"""Solves the river by discounted CFR, as Sparring's own search does but on a smaller tree."""

import time
from typing import List, Optional, Tuple

import numpy as np

from .betting import CALL, FOLD, STACK, State
from .cards import HOLDS, HOLES, Array, Board, possible, showdowns

SIZES = ((0.5, 1), (1,))  # of a bet and of a raise; after those, only all-in
ITERATIONS, LEAST_ITERATIONS = 100, 20
OWN_FLOOR, THEIR_FLOOR, THEIR_SLACK = 1e-6, 0.02, 0.005
TREMBLE, LEAST_ENTERING = 1e-6, 0.02


class River:
    """One seat's view of the street. It solves again after each bet that is not in its tree."""

    def __init__(
        self, state: State, board: Board, ranges: Array, seat: int, deadline: float
    ) -> None:
        self._live, self._seat = np.flatnonzero(possible(board)), seat
        self._wins = showdowns(board)[np.ix_(self._live, self._live)].astype(np.float32)
        self._holds = HOLDS[self._live]
        ranges = ranges[:, self._live] + 1e-30
        floors = np.where(np.arange(2) == seat, OWN_FLOOR, THEIR_FLOOR)[:, None]
        self._ranges = ranges / ranges.sum(axis=1, keepdims=True) + floors / len(self._live)
        self._node = 0
        self._average: Array  # [nodes, holes], of the action that leads to each node
        self._limits: Array  # [nodes, holes], what the opponent's best response wins there
        self._solve(state, None, deadline)

    def follow(self, action: int, deadline: float) -> None:
        state, children = self._states[self._node], self._children[self._node]
        if action in self._actions[children]:
            self._node = children.start + self._actions[children].index(action)
            slack = OWN_FLOOR if state.actor == self._seat else THEIR_SLACK
            self._ranges[state.actor] *= self._average[self._node] + slack
        else:
            self._solve(state.after(action), self._limits[self._node], deadline)

    def policy(self) -> Tuple[List[int], Array]:
        children = self._children[self._node]
        probs = np.zeros((len(HOLES), children.stop - children.start))
        probs[self._live] = self._average[children].T
        return self._actions[children], probs

    def _solve(self, root: State, limits: Optional[Array], deadline: float) -> None:
        """With `limits`, each hole of the opponent's may take its limit instead of playing on."""
        self._grow(root)
        seat, shape = self._seat, (len(self._states), len(self._live))
        regrets, sums = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        gadget, ranges = np.zeros((2, shape[1])), self._ranges.copy()
        for done in range(ITERATIONS):
            if done >= LEAST_ITERATIONS and time.monotonic() > deadline:
                break
            enters = (gadget[0] + 1e-30) / (gadget.sum(axis=0) + 1e-30)
            ranges[1 - seat] = self._ranges[1 - seat] * np.maximum(enters, LEAST_ENTERING)
            for player in (seat, 1 - seat):
                probs = self._normalised(np.maximum(regrets, 0))
                reach = self._reach(player, probs, ranges[1 - player])
                values, mine = self._values(player, probs, reach), self._movers == player
                sums[~mine] += (done + 1) ** 3 * reach[~mine]
                kept = np.where(regrets[mine] > 0, done**1.5 / (done**1.5 + 1), 0.5)
                regrets[mine] = kept * regrets[mine] + values[mine] - values[self._parents[mine]]
            if limits is not None:
                gadget = np.maximum(gadget + (values[0] - limits) * [1 - enters, -enters], 0)
        self._node, self._average = 0, self._normalised(sums)
        reach = self._reach(1 - seat, self._average, ranges[seat])
        self._limits = self._values(1 - seat, None, reach)

    def _grow(self, root: State) -> None:
        self._states, self._actions, parents, bets = [root], [CALL], [0], [int(root.owed > 0)]
        self._children: List[slice] = []
        for node, state in enumerate(self._states):
            sizes = SIZES[bets[node]] if bets[node] < len(SIZES) else ()
            offered = {CALL, *map(state.raise_by, (*sizes, STACK)), FOLD if state.owed else CALL}
            actions = [] if state.ending else sorted(offered)
            self._children.append(slice(len(parents), len(parents) + len(actions)))
            self._states += [state.after(action) for action in actions]
            self._actions += actions
            parents += [node] * len(actions)
            bets += [bets[node] + (action > CALL) for action in actions]
        self._parents = np.array(parents)
        self._movers = np.array([self._states[parent].actor for parent in parents])
        self._decisions = [node for node, state in enumerate(self._states) if not state.ending]

    def _normalised(self, weights: Array) -> Array:
        probs = weights + np.float32(1e-20)
        for node in self._decisions:
            probs[self._children[node]] /= probs[self._children[node]].sum(axis=0)
        return probs

    def _reach(self, player: int, probs: Array, root: Array) -> Array:
        """The player's opponent's, at each node. It trembles, so that no node goes untrained."""
        reach = np.empty_like(probs)
        reach[0] = root
        least = TREMBLE * reach[0]
        for node in self._decisions:
            children, is_theirs = self._children[node], self._states[node].actor != player
            shares = probs[children] if is_theirs else 1
            reach[children] = np.maximum(reach[node] * shares, least)
        return reach

    def _values(self, player: int, probs: Optional[Array], reach: Array) -> Array:
        """Counterfactual, at each node. Without `probs`, of a best response."""
        values, states = np.empty_like(reach), self._states
        folds = [node for node, state in enumerate(states) if state.ending == "fold"]
        shown = [node for node, state in enumerate(states) if state.ending == "showdown"]
        won = [[min(states[n].put) * (-1 if states[n].actor == player else 1)] for n in folds]
        theirs = reach[folds]
        blocked = theirs @ self._holds @ self._holds.T - theirs
        values[folds] = (theirs.sum(axis=1, keepdims=True) - blocked) * won
        values[shown] = reach[shown] @ self._wins.T * [[states[node].top] for node in shown]
        for node in reversed(self._decisions):
            children = self._children[node]
            if states[node].actor != player:
                values[node] = values[children].sum(axis=0)
            elif probs is None:
                values[node] = values[children].max(axis=0)
            else:
                values[node] = (probs[children] * values[children]).sum(axis=0)
        return values
