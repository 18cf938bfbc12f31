"""Solves the first street again after a bet that its solution lacks.

There is no time to ask the network about many flops. So a new line takes the gains that training
found for the lines most like it.
"""

import numpy as np

from sparring.holdem.cards.kinds import COUNTS
from sparring.holdem.entry import HoldemEntry
from sparring.holdem.rules.betting import ACTOR, Betting
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Solver
from sparring.holdem.solver.tree import StreetTree, grow_subgame
from sparring.holdem.values.first_street import (
    LARGEST_ALL_IN,
    FirstStreet,
    going_leaves,
    preflop_solver,
)
from sparring.holdem.values.names import PREFLOP
from sparring.kernels.arrays import Array, Arrays, Floats, Ints

SIZES = StreetSizes.alike([(1,)], all_in=LARGEST_ALL_IN)
LIKENESS = 0.4  # the log of the ratio of two pots, at which one counts a third for the other
OTHER_CALLER = 10.0  # counts as so much distance


class Openings:
    def __init__(self, betting: Betting, weights: Arrays) -> None:
        self.street, self._betting = FirstStreet(HoldemEntry(betting.table).holdem()), betting
        self._reach, self._gains = weights[f"{PREFLOP}.reach"], weights[f"{PREFLOP}.gains"]

    def as_trained(self) -> Solver:
        return self.street.playing(self._reach, self._gains)

    def solver(self, state: Ints, ranges: Array) -> Solver:
        trunk = grow_subgame(self._betting, state, {0: SIZES}, Pot())[0]
        return preflop_solver(self._betting, trunk, ranges, self._gains_of(trunk))

    def _gains_of(self, trunk: StreetTree) -> Floats:
        """A line that is seldom played has rough gains, and counts for less."""
        (stakes, callers), (known, known_callers) = map(self._ends, (trunk, self.street.trunk))
        distances = (np.log(stakes[:, None] / known) / LIKENESS) ** 2
        distances += OTHER_CALLER * (callers[:, None] != known_callers)
        usage = np.sqrt((self._reach[:, self.street.going] @ COUNTS).prod(axis=0))
        weights = usage * np.exp(distances.min(axis=1, keepdims=True) - distances)
        gains = weights / weights.sum(axis=1, keepdims=True) @ self._gains
        behind = ((self._betting.effective_stack - stakes) / (2 * stakes))[:, None]
        return np.asarray(gains.clip(-behind, behind), np.float32)

    def _ends(self, trunk: StreetTree) -> tuple[Array, Array]:
        """For each line that leads to a flop: the stake, and who closed the betting."""
        leaves = going_leaves(trunk)
        return self._betting.stakes(trunk.states[leaves]), trunk.states[
            trunk.parents[leaves], ACTOR
        ]
