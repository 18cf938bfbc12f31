"""What the value network sees, against sums over every pair of holes."""

import numpy as np
import pytest

from sparring.holdem.cards.deck import BITS, HOLES, parse_cards, strength
from sparring.holdem.cards.equity import HOLE_MASKS
from sparring.holdem.cards.ranges import floored, possible_holes
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.holdem.solver.suits import renamed_holes, swapped
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.features import (
    HOLE_FEATURES,
    SPOT_FEATURES,
    Features,
    SpotFeatures,
    Spots,
)
from sparring.holdem.values.network import INPUTS, ValueNetwork

TURN = np.array(parse_cards("Ks9s5d8h"))
RANGES = floored(np.random.default_rng(0).random((2, 5, len(HOLES))) ** 8, TURN, 1e-3)


@pytest.fixture(scope="module")
def flop():
    return RankedRunouts(TURN[:3])


def equities_by_river(hole, ranges):
    found = []
    for river in set(range(52)) - {*TURN.tolist(), *HOLES[hole].tolist()}:
        board = int(BITS[[*TURN, river]].sum())
        others = np.flatnonzero(HOLE_MASKS & (board | HOLE_MASKS[hole]) == 0)
        theirs = np.array([strength(mask | board) for mask in HOLE_MASKS[others]])
        shares = (1 + np.sign(strength(HOLE_MASKS[hole] | board) - theirs)) / 2
        found.append(ranges[..., others] @ shares / ranges[..., others].sum(axis=-1))
    return np.array(found)


def test_the_moments_are_those_of_each_rivers_equity(flop):
    holes = np.flatnonzero(possible_holes(TURN))
    for runouts in (flop, RankedRunouts(TURN)):
        powers, products = runouts.moments(TURN, RANGES)
        for column in (0, 700, len(holes) - 1):
            e = equities_by_river(holes[column], RANGES)
            expected = np.mean([e, e**2, e**4, e**16, e**64, (1 - e) ** 4], axis=1)
            assert powers[..., column] == pytest.approx(expected, abs=2e-4)
            assert products[:, column] == pytest.approx(e.prod(axis=1).mean(axis=0), abs=2e-4)


def test_a_flops_edges_are_those_of_its_showdowns(flop):
    theirs = floored(RANGES[0, 0], flop.board, 0)
    expected = Showdowns(flop.board, every_runout(flop.board)).edges(theirs)
    assert flop.edges @ theirs == pytest.approx(expected, abs=1e-5)


def test_features_do_not_depend_on_the_names_of_suits_or_seats():
    def features(board, ranges, first, seat):
        spots = Spots(board, ranges, np.arange(5.0), first)
        found = SpotFeatures(RankedRunouts(board), spots).of(seat)
        by_hole = np.zeros((5, len(HOLES), found.holes.shape[2]))
        by_hole[:, possible_holes(board)] = found.holes
        return by_hole, found.spots

    cards = swapped(0, 3)
    holes = renamed_holes(cards)
    plain = features(TURN, RANGES, 0, 0)
    renamed = features(cards[TURN], RANGES[::-1][..., holes], 1, 1)
    assert renamed[0][:, holes] == pytest.approx(plain[0], abs=0.01)
    assert renamed[1] == pytest.approx(plain[1], abs=0.01)


def test_a_flops_sampled_equities_are_near_the_exact_ones_and_unbiased(flop):
    ranges = floored(RANGES[:, :1], flop.board, 0.5)
    exact = flop.moments(flop.board, ranges).powers[0]
    rng = np.random.default_rng(0)
    samples = [RankedRunouts.sampled(flop.board, 2, rng) for _ in range(20)]
    errors = np.array([each.moments(flop.board, ranges).powers[0] - exact for each in samples])
    assert np.abs(errors).mean() < 0.015
    assert np.abs(errors.mean(axis=0)).mean() < 0.004


@pytest.mark.parametrize(("width", "depth", "holes"), [(64, 2, 1128), (9, 1, 16), (30, 3, 37)])
def test_the_compiled_network_is_the_plain_one(width, depth, holes):
    rng, weights, sizes = np.random.default_rng(0), {}, [INPUTS, *[width] * depth, 1]
    features = Features(
        rng.normal(size=(3, holes, HOLE_FEATURES)), rng.normal(size=(3, SPOT_FEATURES))
    )
    levels = np.concatenate([features.holes, features.spots[:, None].repeat(holes, 1)], axis=2)
    for layer in range(depth + 1):
        weight = rng.normal(size=(sizes[layer + 1], sizes[layer])) / sizes[layer] ** 0.5
        bias = rng.normal(size=len(weight))
        weights |= {f"v.{2 * layer}.weight": weight, f"v.{2 * layer}.bias": bias}
        levels = (levels.clip(0) if layer else levels) @ weight.T + bias
    assert ValueNetwork(weights, "v").gains(features) == pytest.approx(levels[..., 0], abs=1e-4)
