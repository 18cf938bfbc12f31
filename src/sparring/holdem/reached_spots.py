"""The start of a street that a strategy comes to against itself, with both of its ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import STREETS, shuffled_deals
from sparring.holdem.cards.ranges import HOLE_NUMBERS, EveryHole, TrackedRange
from sparring.holdem.player import HoldemStrategy
from sparring.holdem.rules.betting import ACTOR, GOING, STATUS, STREET, Betting
from sparring.kernels.arrays import Array, Ints, pick

MOST_DEALS_A_SPOT = 200


class ReachedSpot(NamedTuple):
    state: Ints
    board: Array  # all five cards of the deal
    ranges: Sequence[TrackedRange]


def sample_spot(
    betting: Betting,
    strategy: HoldemStrategy,
    street: int,
    rng: np.random.Generator,
    pots_behind: int = 0,
) -> ReachedSpot:
    """With at least so many pots behind."""
    for deal in shuffled_deals(MOST_DEALS_A_SPOT, rng):
        state, holes = betting.begin(1), HOLE_NUMBERS[*deal[:4].reshape(2, 2).T]
        ranges = [TrackedRange.dealt(EveryHole(strategy, deal[4:]))] * 2
        while state[0, STATUS] == GOING and state[0, STREET] < street:
            actor = state[0, ACTOR]
            parts = ranges[actor].choices(state)
            weights = np.array([[part.weights()[holes[actor]] for part in parts.values()]])
            action = [*parts][pick(weights, rng.random(1))[0]]
            ranges[actor] = parts[action]
            ranges = [tracked.after(state, action) for tracked in ranges]
            state = betting.after(state, np.array([action]))
        stake = betting.stakes(state)[0]
        if state[0, STATUS] == GOING and betting.effective_stack - stake >= pots_behind * 2 * stake:
            return ReachedSpot(state, deal[4:], ranges)
    wanted = f"{STREETS[street]} with {pots_behind} pots behind" if pots_behind else STREETS[street]
    raise InputError(f"against itself this player bet no {wanted} in {MOST_DEALS_A_SPOT} hands")
