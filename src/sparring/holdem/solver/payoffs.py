"""What each seat wins where the betting ends, less what it had put in."""

import math
from typing import NamedTuple

import numpy as np

from sparring.holdem.rules.betting import PUT, Betting, forfeits
from sparring.kernels.arrays import Array, Ints


class Pot(NamedTuple):
    """What changes a pot besides the betting."""

    dead: float = 0  # chips that neither seat has put in; half of them count as each one's
    rake: float = 0  # a share of the pot, without any bet that was not called
    rake_cap: float = math.inf

    def raked(self, each: Array) -> Array:
        """From pots to which each seat has added so much."""
        return np.asarray(np.minimum(self.rake * (2 * each + self.dead), self.rake_cap))


class Payoffs(NamedTuple):
    """A seat gets the first in any case, and wins or loses the second by its cards."""

    sure: Array  # [seat, N]
    at_stake: Array  # [seat, N]


def fold_payoffs(states: Ints, pot: Pot) -> Payoffs:
    first_wins = forfeits(states) + np.sign(forfeits(states)) * pot.dead / 2
    won = np.stack([first_wins, -first_wins])
    rake = pot.raked(states[:, PUT : PUT + 2].min(axis=1))
    return Payoffs(won - rake * (won > 0), np.zeros_like(won))


def showdown_payoffs(betting: Betting, states: Ints, pot: Pot) -> Payoffs:
    """The winner pays the rake, and a tie splits it."""
    each = np.tile(betting.stakes(states), (2, 1))
    half_rake = pot.raked(each) / 2
    return Payoffs(-half_rake, each + pot.dead / 2 - half_rake)
