"""A flop that is solved one street deep, with the network's values where its betting ends."""

import numpy as np

from sparring.holdem.cards.deck import FLOP, SUITS, TURN, UNSEEN
from sparring.holdem.cards.ranges import possible_holes
from sparring.holdem.rules.betting import GOING, STATUS, Betting
from sparring.holdem.rules.table import SEATS
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import CARDS_IN_HOLES, Runouts
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import DISTINCT
from sparring.holdem.solver.tree import StreetTree, grow_subgame
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import SpotFeatures, TurnSpots, blocked
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, Floats, Ints

# An all-in of many pots would spoil a short search, so one is answered by solving again.
SIZES = StreetSizes.alike([(0.33, 1), (0.75,), (0.75,), ()], all_in=3)
FLOP_ITERATIONS, SAMPLES = 98, 7  # each seat meets each turn card twice
RANK_STEP = 5  # between one iteration's card and the next, so that a few are a fair sample


class TurnValues:
    """What checking down is worth is exact. Only the gains are sampled, at one turn a pass."""

    def __init__(
        self, betting: Betting, trunk: StreetTree, runouts: RankedRunouts, network: ValueNetwork
    ) -> None:
        states = trunk.states[trunk.layout.leaves]
        self._runouts, self._network = runouts, network
        self.stakes = betting.stakes(states).astype(np.float32)
        self.going = np.flatnonzero(states[:, STATUS] == GOING)  # the leaves that are not all-in
        self._behind = (betting.effective_stack - self.stakes) / (2 * self.stakes)
        self._first = SEATS.index(betting.table.first_to_act[TURN])
        steps = np.arange(UNSEEN)
        order = steps * RANK_STEP % (UNSEEN // len(SUITS)) * len(SUITS) + steps % len(SUITS)
        self.turns = order[~np.isin(order, runouts.board)]
        self.reach: Array = np.zeros(0)  # [seat, leaves, 1326], at the last call

    def __call__(self, seat: int, reach: Floats, iteration: int | None) -> Floats:
        self.reach = reach
        values = self.stakes[:, None] * (reach[1 - seat] @ self._runouts.edges.T)
        if len(self.going):
            turns = self.turns if iteration is None else self.turns[[iteration % len(self.turns)]]
            share = len(self.turns) / len(turns) / (len(self.turns) - CARDS_IN_HOLES)
            values[self.going] += share * sum(self._gains(seat, reach, turn) for turn in turns)
        return np.asarray(values)

    def spots(self, reach: Array, leaves: Array, turn: int) -> TurnSpots:
        board = np.append(self._runouts.board, turn)
        return TurnSpots(board, reach[:, leaves], self._behind[leaves], self._first)

    def _gains(self, seat: int, reach: Floats, turn: int) -> Floats:
        """Counterfactual, in chips."""
        spots = self.spots(reach, self.going, turn)
        is_possible = possible_holes(spots.board)
        theirs = spots.ranges[1 - seat] * is_possible
        met = theirs.sum(axis=1, keepdims=True) - blocked(theirs)
        gains = np.zeros_like(theirs)
        gains[:, is_possible] = self._network.gains(SpotFeatures(self._runouts, spots).of(seat))
        return np.asarray(2 * self.stakes[self.going, None] * met * gains)


def flop_solver(
    betting: Betting, state: Ints, runouts: RankedRunouts, ranges: Array, network: ValueNetwork
) -> tuple[Solver, TurnValues]:
    subgame = grow_subgame(betting, state, {FLOP: SIZES}, Pot())
    values = TurnValues(betting, subgame[0], runouts, network)
    boards = Runouts(runouts.board, ranges, DISTINCT, streets=1)
    return Solver(Game(subgame, boards, ranges, leaf_values=values), samples=SAMPLES), values
