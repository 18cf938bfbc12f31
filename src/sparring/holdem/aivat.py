"""Values a played hand between two known strategies with AIVAT (Burch et al., AAAI 2018).

The end of the hand is valued range against range, so the hole cards' luck is gone. Each action and
each board card is charged the difference between what came and what could be expected, both by the
value of checking the hand down. The mean is that of the chips won.
"""

import math
from collections.abc import Sequence

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES
from sparring.holdem.cards.ranges import EveryHole, TrackedRange, facing, possible_holes
from sparring.holdem.player import HoldemStrategy
from sparring.holdem.rules.betting import ACTOR, FOLD, PUT, STREET, Betting
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.kernels.arrays import Array

SAMPLED_RUNOUTS = 48  # before the turn


class _Runouts:
    """Edges if the cards are run out: twice the equity, less one. A sample's are unbiased."""

    def __init__(self, board: Array, rng: np.random.Generator) -> None:
        deck, missing = np.setdiff1d(np.arange(52), board), BOARD_SIZES[-1] - len(board)
        if missing > 1:
            runouts = rng.permuted(np.tile(deck, (SAMPLED_RUNOUTS, 1)), axis=1)[:, :missing]
        else:
            runouts = every_runout(board)
        self._showdowns = Showdowns(board, runouts)

    def edges(self, mine: Array, theirs: Array) -> Array:
        """Of one range [holes] or several [N, holes], against another."""
        wins = self._showdowns.edges(theirs / theirs.sum())
        return np.asarray(mine @ wins / np.maximum(mine @ facing(theirs / theirs.sum()), 1e-300))


def estimated_chips(
    betting: Betting,
    seats: Sequence[HoldemStrategy],
    board: Array,
    actions: Sequence[int],
    rng: np.random.Generator,
) -> float:
    """Seat 0's winnings in a hand with those actions. NaN if a range cannot be followed, as after
    more bets off a player's tree than it keeps readings of."""
    tracked = [TrackedRange.dealt(EveryHole(seat, board)) for seat in seats]
    state, runouts, luck = betting.begin(1), _Runouts(board[:0], rng), 0.0
    possible = possible_holes(board[:0])

    def weights(of: TrackedRange) -> Array:
        return np.asarray(of.weights() * possible)

    for action in actions:
        actor, street = int(state[0, ACTOR]), state[0, STREET]
        choices = tracked[actor].choices(state)
        if action not in choices:
            return math.nan
        parts, theirs = np.array([*map(weights, choices.values())]), weights(tracked[1 - actor])
        chances = parts @ facing(theirs)
        # A raise is valued as a call would be: most of its chips may never be matched.
        called = betting.stakes(state)[0] * runouts.edges(parts, theirs)
        worths = np.where(np.array([*choices]) == FOLD, -state[0, PUT + actor], called)
        gain = worths[[*choices].index(action)] - chances @ worths / chances.sum()
        luck += -gain if actor else gain
        tracked[actor] = choices[action]
        tracked = [each.after(state, action) for each in tracked]
        state = betting.after(state, np.array([action]))
        if state[0, STREET] > street:
            before = runouts.edges(*map(weights, tracked))
            shown = board[: BOARD_SIZES[street + 1]]
            possible, runouts = possible_holes(shown), _Runouts(shown, rng)
            luck += betting.stakes(state)[0] * (runouts.edges(*map(weights, tracked)) - before)
    equity = (runouts.edges(*map(weights, tracked)) + 1) / 2
    return float(betting.winnings(state, equity)[0] - luck)
