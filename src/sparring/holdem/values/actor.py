"""Self-play's part: deals for the blueprint, and then solved flops and turns of the agent's own."""

from typing import NamedTuple

import numpy as np

from sparring.algorithms.algorithm import Actor, Experience
from sparring.holdem.cards.deck import BOARD_SIZES, FLOP, UNSEEN
from sparring.holdem.cards.kinds import KINDS
from sparring.holdem.cards.ranges import floored
from sparring.holdem.rules.betting import Betting
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.holdem.solver.solver import Solver
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import FLOOR, FLOP_ROUNDS, Spots
from sparring.holdem.values.flop_search import TurnValues, flop_solver
from sparring.holdem.values.labels import OF_FLOPS, Labels, labels_of, solved_gains, solved_turn
from sparring.holdem.values.names import PREFLOP, TURN_VALUES, turns_learned
from sparring.holdem.values.network import ValueNetwork, value_weights
from sparring.holdem.values.settings import Labelling
from sparring.kernels.arrays import Array, Arrays, Ints, prefixed
from sparring.runtime.predictor import Predictor

SEARCH_ITERATIONS = 49


class OpenTurn(NamedTuple):
    state: Ints
    spot: Spots  # one
    runouts: RankedRunouts  # of its flop


class Labeller:
    def __init__(
        self,
        settings: Labelling,
        betting: Betting,
        dealer: Actor,
        predictor: Predictor,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._betting, self._dealer = settings, betting, dealer
        self._predictor, self._rng = predictor, rng
        self._open: list[OpenTurn] = []

    def step(self) -> Experience | None:
        if self._open:
            return _experience(self._solve_turn(self._open.pop()), "")
        weights = value_weights(self._predictor)
        if f"{PREFLOP}.leaves" not in weights:  # the blueprint is not finished
            return self._dealer.step()
        labels = self._search_flop(weights)
        return _experience(labels, OF_FLOPS) if labels else None

    def _search_flop(self, weights: Arrays) -> Labels | None:
        """It gives no labels while the turn's values are too rough to teach from."""
        betting, rng = self._betting, self._rng
        states, reach = weights[f"{PREFLOP}.leaves"], weights[f"{PREFLOP}.ranges"][..., KINDS]
        leaf, flop = _drawn_leaf(reach, rng), rng.choice(UNSEEN, BOARD_SIZES[FLOP], replace=False)
        ranges = floored(reach[:, leaf[0]].astype(np.float64), flop, FLOOR)
        runouts, network = RankedRunouts(flop), ValueNetwork(weights, TURN_VALUES)
        solver, values = flop_solver(betting, states[leaf], lambda: runouts, ranges, network)
        self._iterate(solver, values, runouts)
        if turns_learned(weights) < self._settings.turns_first:
            return None
        gains = solved_gains(betting, solver, lambda theirs: runouts.edges @ theirs)
        spot = Spots.at(betting, states[leaf], flop, ranges[:, None])
        return labels_of(RankedRunouts.sampled(flop, FLOP_ROUNDS, rng), spot, gains, rng)

    def _iterate(self, solver: Solver, values: TurnValues, runouts: RankedRunouts) -> None:
        """Opens some of its leaves, with the ranges of random iterations: those are what a search
        asks the network about (Brown et al., arXiv 2007.13544)."""
        # A late iteration counts for more in the average strategy.
        shares = np.sqrt(self._rng.random(self._settings.spots_a_flop))
        chosen = (SEARCH_ITERATIONS * shares).astype(int)
        for iteration in range(SEARCH_ITERATIONS):
            solver.iterate()
            for _ in range(np.count_nonzero(chosen == iteration)):
                leaf = values.going[_drawn_leaf(values.reach[:, values.going], self._rng)]
                spot = values.spots(leaf, self._rng.choice(values.turns))
                self._open.append(OpenTurn(values.states[leaf], spot, runouts))

    def _solve_turn(self, turn: OpenTurn) -> Labels:
        solver = solved_turn(self._betting, turn.state, turn.spot, self._settings.iterations)
        showdowns = Showdowns(turn.spot.board, every_runout(turn.spot.board))
        gains = solved_gains(self._betting, solver, showdowns.edges)
        return labels_of(turn.runouts, turn.spot, gains, self._rng)


def _drawn_leaf(reach: Array, rng: np.random.Generator) -> Array:
    """[1], given the reach [seat, leaves, holes]. A rare leaf needs good values too, or a search
    could not tell why it is rare."""
    chances = np.sqrt(reach.sum(axis=2, dtype=float).prod(axis=0))
    return rng.choice(len(chances), 1, p=chances / chances.sum())


def _experience(labels: Labels, prefix: str) -> Experience:
    return Experience(prefixed(prefix, labels._asdict()), labels.gains.size, 1)
