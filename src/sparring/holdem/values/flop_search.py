"""A flop that is solved one street deep, with the network's values where its betting ends."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from sparring.holdem.cards.deck import FLOP, SUITS, UNSEEN
from sparring.holdem.rules.betting import GOING, STATUS, Betting
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import CARDS_IN_HOLES, Runouts
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import alike_suits
from sparring.holdem.solver.tree import StreetTree, grow_subgame
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.estimates import counterfactual_gains
from sparring.holdem.values.features import Spots
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, Floats, Ints

# An all-in of many pots would spoil a short search, so one is answered by solving again.
SIZES = StreetSizes.alike([(0.33, 1), (0.75,), (0.75,), ()], all_in=3)
FLOP_ITERATIONS, SAMPLES = 63, 7
RANK_STEP = 5  # between one iteration's card and the next, so that a few are a fair sample

Ranked: TypeAlias = Callable[[], RankedRunouts]
"""Gives a flop's run-outs, which are too large for every solver that is kept to hold its own."""


class TurnValues:
    """What checking down is worth is exact. Only the gains are sampled, at one turn a pass."""

    def __init__(
        self, betting: Betting, trunk: StreetTree, ranked: Ranked, network: ValueNetwork
    ) -> None:
        self._betting, self._ranked, self._network = betting, ranked, network
        self._flop = ranked().board
        self.states = trunk.states[trunk.layout.leaves]
        self.stakes = betting.stakes(self.states).astype(np.float32)
        self.going = np.flatnonzero(self.states[:, STATUS] == GOING)  # not all-in
        steps = np.arange(UNSEEN)
        order = steps * RANK_STEP % (UNSEEN // len(SUITS)) * len(SUITS) + steps % len(SUITS)
        self.turns = order[~np.isin(order, self._flop)]
        self.reach: Array = np.zeros(0)  # [seat, leaves, 1326], at the last call

    def __call__(self, seat: int, reach: Floats, iteration: int | None) -> Floats:
        self.reach, runouts = reach, self._ranked()
        values = -self.stakes[:, None] * (reach[1 - seat] @ runouts.edges)
        if len(going := self.going):
            turns = self.turns if iteration is None else self.turns[[iteration % len(self.turns)]]
            share = len(self.turns) / len(turns) / (len(self.turns) - CARDS_IN_HOLES)
            spots = (self.spots(going, turn) for turn in turns)
            gains = sum(counterfactual_gains(self._network, runouts, each, seat) for each in spots)
            values[going] += 2 * share * self.stakes[going, None] * gains
        return np.asarray(values)

    def spots(self, leaves: Array, turn: int) -> Spots:
        """With the ranges of the last call."""
        board = np.append(self._flop, turn)
        return Spots.at(self._betting, self.states[leaves], board, self.reach[:, leaves])


def flop_solver(
    betting: Betting, state: Ints, ranked: Ranked, ranges: Array, network: ValueNetwork
) -> tuple[Solver, TurnValues]:
    subgame = grow_subgame(betting, state, {FLOP: SIZES}, Pot())
    values = TurnValues(betting, subgame[0], ranked, network)
    flop = ranked().board
    alike = alike_suits([flop.tolist()], [ranges])
    boards = Runouts(flop, ranges, alike, streets=1)
    return Solver(Game(subgame, boards, ranges, leaf_values=values), samples=SAMPLES), values
