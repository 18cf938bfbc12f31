"""Exploitability in the sequence form, for measuring many policies of one small game.

A sequence is a player's last information state and the action that it took there. Sequence 0 is
the empty one, and the others are numbered `1 + state * num_actions + action`.
"""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import every_infoset
from sparring.openspiel.tree import CHANCE, TERMINAL


class SequenceForm:
    """Its states are numbered as `every_infoset` numbers them. It assumes perfect recall."""

    def __init__(self, game: SpielGame) -> None:
        self._legal = every_infoset(game).legal
        count, width = self._legal.shape
        self._parents, depths = np.zeros(count, np.int64), np.zeros(count, np.int64)
        tree, nodes, ends = game.new_tree(), np.zeros(1, np.int32), []
        sequences, chances = np.zeros((1, 2), np.int64), np.ones(1)
        while len(nodes):
            over = tree.movers[nodes] == TERMINAL
            ends.append((sequences[over], chances[over] * tree.payoffs[nodes[over]]))
            rows, actions = np.nonzero(tree.probs[nodes])
            above, sequences = nodes[rows], sequences[rows]
            chances = chances[rows] * tree.probs[above, actions]
            chosen = np.flatnonzero(tree.movers[above] != CHANCE)
            movers, states = tree.movers[above[chosen]], tree.infosets[above[chosen]]
            self._parents[states] = parents = sequences[chosen, movers]
            depths[states] = np.where(parents > 0, depths[(parents - 1) // width] + 1, 0)
            sequences[chosen, movers] = 1 + states * width + actions[chosen]
            nodes = tree.descend(above, actions)
        self._sequences, self._payoffs = map(np.concatenate, zip(*ends, strict=True))
        self._levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]

    def exploitability(self, weights: Array) -> float:
        """Of the policy that is proportional to `weights[state, action]`."""
        probs, reach = weights / weights.sum(axis=1, keepdims=True), np.ones(1 + weights.size)
        for states in self._levels:
            reach[1:].reshape(probs.shape)[states] = (
                reach[self._parents[states], None] * probs[states]
            )
        first, second = self._sequences.T
        # Both best responses at once: only the empty sequence is shared, and there they add up.
        values = np.bincount(first, self._payoffs * reach[second], len(reach))
        values -= np.bincount(second, self._payoffs * reach[first], len(reach))
        for states in reversed(self._levels):
            choices = values[1:].reshape(probs.shape)[states]
            best = np.where(self._legal[states], choices, -np.inf).max(axis=1)
            np.add.at(values, self._parents[states], best)
        return float(values[0]) / 2
