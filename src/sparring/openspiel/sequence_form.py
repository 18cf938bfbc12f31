"""Exploitability in the sequence form, for measuring many policies of one small game.

A sequence is a player's last information state and the action that it took there. Sequence 0 is
the empty one, and the others are numbered `1 + state * width + action`.
"""

import numpy as np

from sparring.kernels.arrays import Array
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import every_infoset
from sparring.openspiel.text_view import forfeit_payoff
from sparring.openspiel.tree import CHANCE, TERMINAL


class SequenceForm:
    """Its states are numbered as `every_infoset` numbers them. It assumes perfect recall.

    A policy is proportional to `weights[state, action]`. The last column, after the game's own
    actions, is the weight of a forfeit, which ends the hand as it would in a match.
    """

    def __init__(self, game: SpielGame) -> None:
        infosets = every_infoset(game)
        self._legal = np.pad(infosets.legal, [(0, 0), (0, 1)])  # a best response never forfeits
        count, width = self._legal.shape
        forfeit_payoffs = np.array([forfeit_payoff(state) for state in infosets.states])
        self._parents, depths = np.zeros(count, np.int64), np.zeros(count, np.int64)
        tree, nodes, ends = game.new_tree(), np.zeros(1, np.int32), []
        sequences, chances = np.zeros((1, 2), np.int64), np.ones(1)
        while len(nodes):
            over = tree.movers[nodes] == TERMINAL
            ends.append((sequences[over], chances[over] * tree.payoffs[nodes[over]]))

            deciding = np.flatnonzero(tree.movers[nodes] >= 0)
            movers, states = tree.movers[nodes[deciding]], tree.infosets[nodes[deciding]]
            forfeited = sequences[deciding]
            forfeited[np.arange(len(deciding)), movers] = 1 + states * width + (width - 1)
            ends.append((forfeited, chances[deciding] * forfeit_payoffs[states]))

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
        return self.response_value(weights, weights)

    def response_value(self, studied: Array, played: Array) -> float:
        """What a best response to one policy wins from another, as the mean of both seats."""
        expected, values = self._sequence_values(studied), self._sequence_values(played)
        for states in reversed(self._levels):
            choices = expected[1:].reshape(studied.shape)[states]
            best = np.where(self._legal[states], choices, -np.inf).argmax(axis=1)
            chosen = 1 + states * studied.shape[1] + best
            for totals in (expected, values):
                np.add.at(totals, self._parents[states], totals[chosen])
        return float(values[0]) / 2

    def first_player_value(self, weights: Array) -> float:
        """When both players follow the policy."""
        reach = self._reach(weights)
        first, second = self._sequences.T
        return float(np.sum(self._payoffs * reach[first] * reach[second]))

    def _sequence_values(self, weights: Array) -> Array:
        """What each sequence wins from the policy in the hands that end right after it.

        Both seats' are in one array: only the empty sequence is shared, and there they add up."""
        reach = self._reach(weights)
        first, second = self._sequences.T
        of_first = np.bincount(first, self._payoffs * reach[second], len(reach))
        of_second = np.bincount(second, -self._payoffs * reach[first], len(reach))
        return np.asarray(of_first + of_second)

    def _reach(self, weights: Array) -> Array:
        """The chance that its player plays each sequence."""
        probs = weights / weights.sum(axis=1, keepdims=True)
        reach = np.ones(1 + weights.size)
        by_state = reach[1:].reshape(probs.shape)
        for states in self._levels:
            by_state[states] = reach[self._parents[states], None] * probs[states]
        return reach
