"""Self-play's part: deals for the blueprint, and then solved turns from the agent's own play."""

from typing import NamedTuple

import numpy as np

from sparring.algorithms.algorithm import Actor, Experience
from sparring.holdem.cards.deck import BOARD_SIZES, FLOP
from sparring.holdem.player import StrategyPlayer
from sparring.holdem.reached_spots import sample_spot
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import TurnSpots, floored
from sparring.holdem.values.flop_search import flop_solver
from sparring.holdem.values.labels import labels_of, solved_gains
from sparring.holdem.values.network import ValueNetwork, value_weights
from sparring.holdem.values.settings import Labelling
from sparring.kernels.arrays import Ints
from sparring.runtime.predictor import Predictor

SEARCH_ITERATIONS = 49


class OpenSpot(NamedTuple):
    state: Ints
    spot: TurnSpots  # one


def searched_turns(
    player: StrategyPlayer, network: ValueNetwork, count: int, rng: np.random.Generator
) -> list[OpenSpot]:
    """Leaves of one flop's search, with the ranges of random iterations: those are what a search
    asks the network about (Brown et al., arXiv 2007.13544)."""
    reached = sample_spot(player.betting, player.strategy, FLOP, rng)
    flop = reached.board[: BOARD_SIZES[FLOP]]
    ranges = floored(np.array([tracked.weights() for tracked in reached.ranges]), flop)
    solver, values = flop_solver(
        player.betting, reached.state, RankedRunouts(flop), ranges, network
    )
    trunk, spots = solver.game.subgame[0], []
    # A late iteration counts for more in the average strategy.
    chosen = (SEARCH_ITERATIONS * np.sqrt(rng.random(count))).astype(int)
    for iteration in range(SEARCH_ITERATIONS):
        solver.iterate()
        for _ in range(np.count_nonzero(chosen == iteration)):
            # A rare leaf needs good values too, or the search could not tell why it is rare.
            chances = np.sqrt(values.reach[:, values.going].sum(axis=2, dtype=float).prod(axis=0))
            leaves = rng.choice(values.going, 1, p=chances / chances.sum())
            spot = values.spots(values.reach, leaves, rng.choice(values.turns))
            spots.append(OpenSpot(trunk.states[trunk.layout.leaves[leaves]], spot))
    return spots


class Labeller:
    def __init__(
        self,
        settings: Labelling,
        dealer: Actor,
        player: StrategyPlayer,
        predictor: Predictor,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._dealer, self._player = settings, dealer, player
        self._predictor, self._rng = predictor, rng
        self._open: list[OpenSpot] = []

    def step(self) -> Experience | None:
        if not (weights := value_weights(self._predictor)):
            return self._dealer.step()
        if not self._open:
            count = self._settings.spots_a_flop
            self._open = searched_turns(self._player, ValueNetwork(weights), count, self._rng)
            return None
        state, spot = self._open.pop()
        gains = solved_gains(self._player.betting, state, spot, self._settings.iterations)
        labels = labels_of(spot, gains, self._rng)
        return Experience(labels._asdict(), labels.gains.size, 1)
