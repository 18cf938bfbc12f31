"""What a network should say of some holes of a solved flop or turn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import RIVER, SUITS, TURN
from sparring.holdem.cards.ranges import facing, floored, possible_holes
from sparring.holdem.rules.betting import Betting
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import DISTINCT
from sparring.holdem.solver.tree import grow_subgame
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import (
    FLOOR,
    HOLE_FEATURES,
    SPOT_FEATURES,
    SpotFeatures,
    Spots,
)
from sparring.kernels.arrays import Array, Arrays, Ints, column

SIZES = {
    TURN: StreetSizes.alike([(0.75,), (1,), ()], all_in=3),
    RIVER: StreetSizes.alike([(0.75,), (1,), ()], all_in=2),
}
RIVER_SAMPLES = 4
HOLES_A_SEAT = 128
HELD_OUT_ONE_IN = 8
LARGEST = 100.0  # of a feature or a gain
OF_FLOPS = "flop."  # before the names of a flop's arrays; a turn's have nothing


class Labels(NamedTuple):
    """N rows, each of which is one seat of a spot. Half of its holes are drawn by their weight in
    the range and half evenly, since a search also asks about holes that a range has given up."""

    holes: Array  # [N, HOLES_A_SEAT, HOLE_FEATURES] float16
    spots: Array  # [N, SPOT_FEATURES] float32
    gains: Array  # [N, HOLES_A_SEAT] float16
    is_held_out: Array  # [N] uint8

    def take(self, rows: Array | slice) -> "Labels":
        return Labels(*(array[rows] for array in self))


def checked_labels(arrays: Arrays) -> Labels:
    """From outside, or `InputError` with one of a few fixed reasons."""
    holes = column(arrays, "holes", np.float16, None, HOLES_A_SEAT, HOLE_FEATURES)
    spots = column(arrays, "spots", np.float32, len(holes), SPOT_FEATURES)
    gains = column(arrays, "gains", np.float16, len(holes), HOLES_A_SEAT)
    if not all((np.abs(array) <= LARGEST).all() for array in (holes, spots, gains)):
        raise InputError("a feature or a gain is too large, or is not a number")
    return Labels(holes, spots, gains, column(arrays, "is_held_out", np.uint8, len(holes)))


def is_held_out(board: Array) -> bool:
    """By the flop's ranks, so that no board that differs only in its suits is trained on."""
    low, middle, high = sorted(int(card) // len(SUITS) for card in board[:3])
    return (low + 3 * middle + 5 * high) % HELD_OUT_ONE_IN == 0


def solved_turn(betting: Betting, state: Ints, spot: Spots, iterations: int) -> Solver:
    ranges = floored(spot.ranges[:, 0].astype(np.float64), spot.board, FLOOR)
    subgame = grow_subgame(betting, state, SIZES, Pot())
    game = Game(subgame, Runouts(spot.board, ranges, DISTINCT), ranges)
    solver = Solver(game, samples=RIVER_SAMPLES)
    for _ in range(iterations):
        solver.iterate()
    return solver


def solved_gains(betting: Betting, solver: Solver, edges: Callable[[Array], Array]) -> Array:
    """[seat, possible holes], by the average strategy: a best response's values are far noisier.
    `edges` gives each hole's against a range, if the cards are run out."""
    trunk = solver.game.subgame[0]
    stake, is_possible = betting.stakes(trunk.states)[0], possible_holes(solver.game.runouts.board)
    gains = []
    for seat, theirs in enumerate(solver.ranges[::-1]):
        gain = solver.values(seat, [0])[0] - stake * edges(theirs)
        gains.append((gain / (2 * stake * facing(theirs)))[is_possible])
    return np.array(gains)


def labels_of(
    runouts: RankedRunouts, spot: Spots, gains: Array, rng: np.random.Generator
) -> Labels:
    features = SpotFeatures(runouts, spot)
    weights = floored(spot.ranges[:, 0].astype(np.float64), spot.board, FLOOR)
    rows = []
    for seat, own in enumerate(weights[:, possible_holes(spot.board)]):
        chances = own / 2 + 1 / len(own) / 2
        drawn, seen = rng.choice(len(own), HOLES_A_SEAT, p=chances), features.of(seat)
        rows.append((seen.holes[0, drawn], seen.spots[0], gains[seat, drawn]))
    holes, spots, targets = map(np.array, zip(*rows, strict=True))
    held_out = np.full(len(rows), is_held_out(spot.board), np.uint8)
    return Labels(holes.astype(np.float16), spots, targets.astype(np.float16), held_out)
