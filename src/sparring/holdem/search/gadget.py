"""Safe solving (Burch et al., AAAI 2014): each hole of the opponent's chooses between the subgame
and its limit, which is what the solve before allowed it. So the solution has to hold down every
hole that could profit by coming here, whatever the opponent's range was thought to be."""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.solver.discounting import GAMMA
from sparring.holdem.solver.solver import Solver
from sparring.kernels.arrays import Array


class Trust(NamedTuple):
    """In the range that the opponent is thought to have."""

    sure: float  # the share of it that enters in any case, so that mistakes are punished
    stray: float  # the weight of an even range that may enter besides
    margin: float  # in pots, by which a hole must beat its limit, since limits are estimates


AFTER_A_NEW_SIZE = Trust(sure=0.02, stray=0, margin=0)
# The few holes that gain by a huge raise before the flop must be able to outweigh the sure ones.
AFTER_A_NEW_OPENING = Trust(sure=0.005, stray=0, margin=0)
AT_A_STREETS_START = Trust(sure=0.5, stray=0.25, margin=0.01)


class Gadget:
    def __init__(self, solver: Solver, seat: int, limits: Array, trust: Trust, pot: int) -> None:
        """`limits` are counterfactual values against the seat's range, when that sums to 1."""
        self._solver, self._seat = solver, seat
        self._limits = limits + trust.margin * pot * facing(solver.ranges[seat])
        thought, possible = solver.ranges[1 - seat], possible_holes(solver.game.runouts.board)
        self._sure = trust.sure * thought
        self._choosing = thought - self._sure + trust.stray * possible / possible.sum()
        self._first_choice = float(trust.sure < 0.5)
        self._regrets = np.zeros((2, len(limits)))  # for entering, and for taking the limit
        self._entered = np.zeros(len(limits))

    def iterate(self) -> None:
        solver, seat, totals = self._solver, self._seat, self._regrets.sum(axis=0)
        enters = np.full_like(totals, self._first_choice)
        np.divide(self._regrets[0], totals, out=enters, where=totals > 0)
        reach = self._sure + self._choosing * enters
        solver.learn(seat, reach)
        gains = solver.learn(1 - seat, solver.ranges[seat]) - self._limits
        self._regrets = np.maximum(self._regrets + gains * [1 - enters, -enters], 0)
        solver.iterations += 1
        self._entered += solver.iterations**GAMMA * reach

    def ranges(self) -> Array:
        """[seat, holes], with the opponent's as it has entered."""
        ranges = self._solver.ranges.copy()
        ranges[1 - self._seat] = self._entered / self._entered.sum()
        return ranges
