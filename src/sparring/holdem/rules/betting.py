"""No-limit betting, for many hands at once.

A hand's state is a row of int32. As in OpenSpiel, action 0 folds, 1 checks or calls, and N raises
to N chips over the whole hand.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import RIVER
from sparring.holdem.rules.table import SEATS, Table
from sparring.kernels.arrays import Array, Ints
from sparring.kernels.compiled import kernel

# A state's columns. PUT + seat is what that seat has put in; ACTED counts this street's actions.
PUT, ACTOR, STREET, LEAST_RAISE, ACTED, STATUS = 0, 2, 3, 4, 5, 6
STATE_SIZE = 7
GOING, FOLDED, SHOWDOWN = 0, 1, 2  # after a fold, ACTOR is who folded
ILLEGAL, FOLD, CALL = -1, 0, 1


class _Rules(NamedTuple):
    big_blind: int
    stacks: Ints  # [2]
    first_to_act: Ints  # [4]


class Betting:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.effective_stack = min(table.stacks)
        self.num_choices = len(table.bet_sizes) + 3
        first = np.array([SEATS.index(seat) for seat in table.first_to_act], np.int32)
        self._rules = _Rules(table.big_blind, np.array(table.stacks, np.int32), first)

    def begin(self, count: int) -> Ints:
        states = np.zeros((count, STATE_SIZE), np.int32)
        states[:, PUT], states[:, PUT + 1] = self.table.big_blind, self.table.small_blind
        states[:, ACTOR], states[:, LEAST_RAISE] = self._rules.first_to_act[0], self.table.big_blind
        return states

    def after(self, states: Ints, actions: Array) -> Ints:
        """The actions must be legal."""
        result = states.copy()
        _act(self._rules, result, actions.astype(np.int32))
        return result

    def raise_ranges(self, states: Ints) -> tuple[Ints, Ints]:
        """The smallest and the largest raise, or `ILLEGAL` for both."""
        least, most = np.empty((2, len(states)), np.int32)
        _raise_ranges(self._rules, states, least, most)
        return least, most

    def are_legal(self, states: Ints, actions: Array) -> Array:
        least, most = self.raise_ranges(states)
        raises = (actions > CALL) & (least <= actions) & (actions <= most)
        allowed = raises | (actions == CALL) | ((actions == FOLD) & (owed(states) > 0))
        return np.asarray(allowed & (states[:, STATUS] == GOING))

    def raises(self, states: Ints, pots: Array) -> Ints:
        """[B, N], the legal raises nearest to those sizes; a call where nobody may raise."""
        least, most = (bound[:, None] for bound in self.raise_ranges(states))
        wanted = np.rint(top(states)[:, None] * (1 + 2 * pots))
        return np.where(most == ILLEGAL, CALL, np.clip(wanted, least, most)).astype(np.int32)

    def choices(self, states: Ints, sizes: Sequence[float] | None = None) -> Ints:
        """Fold, call, each size and all-in, with repeats `ILLEGAL`. By default, the table's."""
        sizes = self.table.bet_sizes if sizes is None else sizes
        actions = np.empty((len(states), len(sizes) + 3), np.int32)
        actions[:, 0], actions[:, 1] = np.where(owed(states) > 0, FOLD, ILLEGAL), CALL
        actions[:, 2:-1] = self.raises(states, np.array(sizes))
        repeats = actions[:, 2:-1] == actions[:, 1:-2]
        actions[:, 2:-1][repeats | (actions[:, 2:-1] >= self.effective_stack)] = ILLEGAL
        actions[:, -1] = self.raise_ranges(states)[1]
        return actions

    def stakes(self, states: Ints) -> Ints:
        """What each seat has at risk once the last bet is called."""
        return np.minimum(top(states), self.effective_stack)

    def pots(self, states: Ints, actions: Array) -> Array:
        """The size of raises [B, N] in pots, counting only chips that can be called."""
        before = top(states)[:, None]
        return np.asarray((np.minimum(actions, self.effective_stack) - before) / (2 * before))

    def winnings(self, states: Ints, equities: Array) -> Array:
        """Seat 0's, if the hands ended here: by the fold, or else called and run out."""
        return np.where(
            states[:, STATUS] == FOLDED, forfeits(states), self.stakes(states) * (2 * equities - 1)
        )


def top(states: Ints) -> Ints:
    return np.maximum(states[:, PUT], states[:, PUT + 1])


def owed(states: Ints) -> Ints:
    return top(states) - np.where(states[:, ACTOR] == 0, states[:, PUT], states[:, PUT + 1])


def forfeits(states: Ints) -> Ints:
    """Seat 0's winnings if the actor folds."""
    return np.where(states[:, ACTOR] == 0, -states[:, PUT], states[:, PUT + 1])


@kernel
def _raise_ranges(rules: _Rules, states: Ints, least: Ints, most: Ints) -> None:
    for row in range(len(states)):
        state = states[row]
        actor, highest = state[ACTOR], max(state[PUT], state[PUT + 1])
        least[row] = most[row] = ILLEGAL
        if rules.stacks[actor] > highest and state[PUT + 1 - actor] < rules.stacks[1 - actor]:
            most[row] = rules.stacks[actor]
            least[row] = min(highest + state[LEAST_RAISE], most[row])


@kernel
def _act(rules: _Rules, states: Ints, actions: Ints) -> None:
    for row in range(len(states)):
        state, action = states[row], actions[row]
        actor, highest = state[ACTOR], max(state[PUT], state[PUT + 1])
        if action == FOLD:
            state[STATUS] = FOLDED
            continue
        state[ACTOR] = 1 - actor
        state[ACTED] += 1
        if action != CALL:
            state[PUT + actor] = action
            state[LEAST_RAISE] = max(state[LEAST_RAISE], action - highest)
            continue
        state[PUT + actor] = min(highest, rules.stacks[actor])
        if state[ACTED] > 1:
            _close_street(rules, state)


@kernel
def _close_street(rules: _Rules, state: Ints) -> None:
    all_in = state[PUT] == rules.stacks[0] or state[PUT + 1] == rules.stacks[1]
    if all_in or state[STREET] == RIVER:
        state[STATUS] = SHOWDOWN  # STREET stays where the betting ended
        return
    state[STREET] += 1
    state[ACTOR], state[ACTED] = rules.first_to_act[state[STREET]], 0
    state[LEAST_RAISE] = rules.big_blind
