"""Solves the first street in rounds, while the values for the flop are learned.

A round asks the network what each kind of hole gains after each line, on many flops, with the
ranges of the strategy so far. It solves the street for the mean of the rounds' gains, and the
strategy is the mean of the solutions. Late rounds count for more in both.
"""

import math
from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES, FLOP, UNSEEN
from sparring.holdem.cards.kinds import COUNTS, KINDS, MEETINGS, NUM_KINDS
from sparring.holdem.cards.ranges import facing, floored, possible_holes
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import FLOOR, FLOP_ROUNDS, SpotFeatures, Spots
from sparring.holdem.values.first_street import FirstStreet
from sparring.holdem.values.network import ValueNetwork
from sparring.holdem.values.settings import PreflopSolve
from sparring.kernels.arrays import Array, Arrays, Floats

POWER = 3  # of a round's number, in its weight
BLUEPRINT_ROUNDS = 5  # that the blueprint's strategy counts as
OF_KIND = np.eye(NUM_KINDS, dtype=np.float32)[KINDS]  # [1326, kinds]


class Progress(NamedTuple):
    """All that a solve needs to carry on."""

    decks: Array  # [1], dealt so far
    reach: Floats  # [seat, nodes, kinds]
    gains: Floats  # [seat, going leaves, kinds]
    calls: Floats  # of the all-ins that the tree leaves out
    sums: Floats  # [2, seat, going leaves, kinds], as `gains_of_a_deck`, in the open round


def gains_of_a_deck(
    street: FirstStreet, reach: Floats, network: ValueNetwork, rng: np.random.Generator
) -> Floats:
    """[2, seat, going leaves, kinds]: the weighted sums of the gains, and of their weights. A deck
    is dealt out as flops, so that each card comes about as often."""
    size, ranges = BOARD_SIZES[FLOP], reach[:, street.going].take(KINDS, axis=2)
    sums = np.zeros((2, *ranges.shape), np.float32)
    states = street.trunk.states[street.going]
    before_the_flop = floored(ranges, np.zeros(0, np.intp), FLOOR)
    for flop in rng.permutation(UNSEEN)[UNSEEN % size :].reshape(-1, size):
        spots = Spots.at(street.betting, states, flop, ranges)
        features = SpotFeatures(RankedRunouts.sampled(flop, FLOP_ROUNDS, rng), spots)
        holes = np.flatnonzero(possible_holes(flop))
        left = before_the_flop * possible_holes(flop)
        for seat in (0, 1):
            met = facing(left[1 - seat]).take(holes, axis=1)
            sums[0, seat][:, holes] += met * network.gains(features.of(seat))
            sums[1, seat][:, holes] += met
    return np.asarray(sums @ OF_KIND)


def mean_gains(sums: Floats, ranges: Floats) -> Floats:
    """What one range gains the other loses, so each gives up half of any excess."""
    gains = sums[0] / sums[1]
    ranges = ranges / ranges.max(axis=2, keepdims=True)
    deals = COUNTS * ranges * (ranges[::-1] @ MEETINGS.T)
    excess = np.average(gains, axis=2, weights=deals).sum(axis=0)
    return np.asarray(gains - excess[:, None] / 2)


class PreflopRounds:
    """It begins from the blueprint's strategy."""

    def __init__(self, settings: PreflopSolve, street: FirstStreet, seed: int) -> None:
        self._settings, self._street, self._seed = settings, street, seed
        self.progress: Progress | None = None

    @property
    def rounds(self) -> int:
        return int(self.progress.decks[0]) // self._settings.decks if self.progress else 0

    def is_due(self, flops: int) -> bool:
        """Given the flops that the network has learned from."""
        settings = self._settings
        due = math.floor(settings.pace * math.sqrt(flops))
        return flops >= settings.flops_first and self.rounds < due

    def begin(self, table: Array) -> None:
        gains = np.zeros((2, len(self._street.going), NUM_KINDS), np.float32)
        decks, reach = np.zeros(1, np.int32), self._street.read(table)
        calls = np.zeros((len(self._street.without_all_in()), NUM_KINDS), np.float32)
        self.progress = Progress(decks, reach, gains, calls, np.stack([gains, gains]))

    def step(self, network: ValueNetwork) -> None:
        assert self.progress
        decks, reach, gains, calls, sums = self.progress
        rng = np.random.default_rng([self._seed, int(decks[0])])
        sums = sums + gains_of_a_deck(self._street, reach, network, rng)
        self.progress = Progress(decks + 1, reach, gains, calls, sums)
        if not self.progress.decks[0] % self._settings.decks:
            self.progress = self._after_round(self.progress)

    def write(self, table: Array) -> None:
        """Over the blueprint's play, once there is something better."""
        if self.progress and self.rounds:
            self._street.write(table, self.progress.reach, self.progress.calls)

    def published(self, table: Array) -> Arrays:
        """For self-play: the starts of a flop, and the ranges [seat, leaves, kinds] that come to
        them. For a player, once there is a solution: what it needs to solve for other bets."""
        street = self._street
        reach = self.progress.reach if self.progress else street.read(table)
        ranges = reach.take(street.going, axis=1)
        weights = {"leaves": street.trunk.states[street.going], "ranges": ranges}
        if self.progress and self.rounds:
            weights |= {"reach": reach, "gains": self.progress.gains}
        return weights

    def _after_round(self, progress: Progress) -> Progress:
        street, (decks, reach, gains, _, sums) = self._street, progress
        share = (POWER + 1) / (self.rounds + POWER)
        gains = gains + share * (mean_gains(sums, reach[:, street.going]) - gains)
        share = (POWER + 1) / (self.rounds + POWER + BLUEPRINT_ROUNDS)
        reach = reach + share * (street.solved(gains) - reach)
        return Progress(decks, reach, gains, street.all_in_calls(reach, gains), np.zeros_like(sums))
