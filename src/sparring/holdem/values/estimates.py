"""What a network says that each hole is worth at the start of a street."""

import numpy as np

from sparring.holdem.cards.ranges import facing, floored, possible_holes
from sparring.holdem.rules.betting import Betting
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import SpotFeatures, Spots
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, Ints


def counterfactual_gains(
    network: ValueNetwork, runouts: RankedRunouts, spots: Spots, seat: int
) -> Array:
    """[S, 1326], in pots, times the opponent's reach that each hole meets."""
    is_possible = possible_holes(spots.board)
    met = facing(spots.ranges[1 - seat] * is_possible)
    gains = np.zeros_like(met)
    found, most = network.gains(SpotFeatures(runouts, spots).of(seat)), spots.pots_behind[:, None]
    gains[:, is_possible] = found.clip(-most, most)  # it has seen few spots that are nearly all-in
    return np.asarray(met * gains)


def turn_values(
    network: ValueNetwork, betting: Betting, state: Ints, turn: Array, ranges: Array, seat: int
) -> Array:
    """[1326], counterfactual, against the opponent's range when that sums to 1."""
    ranges = floored(ranges, turn, 0)
    spot = Spots.at(betting, state, turn, ranges[:, None])
    gains = counterfactual_gains(network, RankedRunouts(turn), spot, seat)[0]
    edges = Showdowns(turn, every_runout(turn)).edges(ranges[1 - seat])
    return np.asarray(betting.stakes(state) * (edges + 2 * gains))
