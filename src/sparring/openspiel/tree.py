"""The part of an OpenSpiel game that has been visited, as arrays.

OpenSpiel is asked about each history once, so a small game soon runs without it.
"""

from typing import Any, Protocol

import numpy as np

from sparring.kernels.arrays import Array, Ints

CHANCE, TERMINAL = -1, -4  # OpenSpiel's own numbers
UNVISITED = 0
KEPT_NODES, KEPT_BYTES = 400_000, 200 * 2**20
NODE_COLUMNS = ("movers", "payoffs", "infosets", "chance_events", "probs", "_children")


class Observer(Protocol):
    observation_size: int
    num_actions: int

    def observe(self, state: Any) -> list[float]: ...


class SpielTree:
    """Node 0 is the root. It is for one thread at a time."""

    def __init__(self, root: Any, observer: Observer) -> None:
        width = max(observer.num_actions, root.get_game().max_chance_outcomes())
        self.num_actions = observer.num_actions
        self.states: list[Any] = []
        self.movers = np.zeros(1, np.int8)  # a player, CHANCE or TERMINAL
        self.payoffs = np.zeros(1, np.float32)  # player 0's, where the game has ended
        self.infosets = np.zeros(1, np.int32)
        self.chance_events = np.zeros(1, np.int32)  # on the way here
        self.probs = np.zeros((1, width), np.float32)  # chance's, or 1 for a legal action
        self.infoset_names: dict[tuple[int, str], int] = {}
        self.observations = np.zeros((1, observer.observation_size), np.float16)  # by infoset
        self._children = np.zeros((1, width), np.int32)
        self._observer = observer
        self._add(root, 0)

    def is_bulky(self) -> bool:
        size = 2 * self.probs.nbytes + self.observations.nbytes
        return len(self.states) > KEPT_NODES or size > KEPT_BYTES

    def descend(self, nodes: Ints, actions: Array) -> Ints:
        for row in np.flatnonzero(self._children[nodes, actions] == UNVISITED).tolist():
            node, action = int(nodes[row]), int(actions[row])
            if self._children[node, action] == UNVISITED:
                events = self.chance_events[node] + (self.movers[node] == CHANCE)
                child = self._add(self.states[node].child(action), events)
                self._children[node, action] = child
        children: Ints = self._children[nodes, actions]
        return children

    def _add(self, state: Any, chance_events: int) -> int:
        node, mover = len(self.states), state.current_player()
        if node == len(self.movers):
            for name in NODE_COLUMNS:
                setattr(self, name, _doubled(getattr(self, name)))
        self.states.append(None if mover == TERMINAL and node else state)
        self.movers[node], self.chance_events[node] = mover, chance_events
        if mover == TERMINAL:
            self.payoffs[node] = state.player_return(0)
        elif mover == CHANCE:
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            self.probs[node, outcomes] = chances
        else:
            self.probs[node, state.legal_actions()] = 1
            self.infosets[node] = self._infoset(state)
        return node

    def _infoset(self, state: Any) -> int:
        name, count = (
            (state.current_player(), state.information_state_string()),
            len(self.infoset_names),
        )
        if (infoset := self.infoset_names.setdefault(name, count)) == count:
            if count == len(self.observations):
                self.observations = _doubled(self.observations)
            self.observations[count] = self._observer.observe(state)
        return infoset


def _doubled(array: Array) -> Array:
    return np.concatenate([array, np.zeros_like(array)])
