"""Locked decisions, and what beats them."""

import numpy as np
import pytest

import sparring
from tests.commands import command
from tests.holdem.solver.spots import FLOP, RIVER, flags

POLAR = {
    "board": "Ks9h5d2c7s",
    "pot": 100,
    "stack": 100,
    "bets": [],
    "ranges": ["8h6h,4d3d", "AcKd"],
}


@pytest.mark.parametrize(
    ("strategy", "bluffs", "value"),
    [("fold:60%; call", 1, 30), ("fold:0.4,call:0.6", 0, 30), ("CALL", 0, 50), ("f", 1, 50)],
)
def test_air_bluffs_always_against_too_many_folds_and_never_against_too_few(
    strategy, bluffs, value
):
    found = sparring.solve(**POLAR, locks={"allin": strategy}, target=1e-4)
    assert found.strategy.probabilities[1, -1] == pytest.approx(bluffs, abs=0.01)
    assert found.value == pytest.approx(value, abs=0.05)
    assert found.exploitability <= 0.01


def test_the_loss_of_a_locked_mistake_is_what_the_best_action_would_gain():
    at = sparring.solve(**POLAR, locks={"": "allin", "allin": "fold"}).at(["allin"])
    assert at.action_values[0] == pytest.approx([-50, 0])
    assert at.loss == pytest.approx(50)


def test_ranges_come_first_and_plain_shares_divide_the_rest():
    lock = "r1000=raise:KK, AA:0.5\nall-in:AsAh:0.5; fold:25%, call"
    found = sparring.solve(**RIVER, ranges=["any", "QQ+"], locks=[lock], target=0.1)
    at = found.at(["r1000"])
    chances = dict(zip(at.holes, at.probabilities.round(4).tolist(), strict=True))
    assert chances["KhKd"] == [0, 0, 1, 0]
    assert chances["AsAh"] == [0, 0, 0.5, 0.5]
    assert chances["AsAd"] == [0.125, 0.375, 0.5, 0]
    assert chances["QsQh"] == [0.25, 0.75, 0, 0]
    assert at.locked.all()


def test_locks_of_one_decision_add_up_until_it_is_freed():
    def locked(*strategies):
        locks = [f"allin={strategy}" for strategy in strategies]
        at = sparring.solve(**RIVER, ranges=["any", "88,JJ+"], locks=locks, target=1).at(["allin"])
        pairs = zip(at.holes, at.probabilities[:, 1].round(3), at.locked, strict=True)
        return {hole[0]: calls for hole, calls, is_locked in pairs if is_locked}

    assert locked("call:JJ,QQ", "fold:QQ,AA") == {"J": 1, "Q": 0, "A": 0}
    assert locked("call:JJ", "free", "call:QQ") == {"Q": 1}


def test_a_hole_that_a_lock_does_not_name_stays_free():
    found = sparring.solve(**RIVER, ranges=["AK,QJ", "KK,43s"], locks={"allin": "call:4s3s"})
    at = found.at(["allin"])
    calls = dict(zip(at.holes, at.probabilities[:, 1], strict=True))
    assert [calls[hole] for hole in ("4s3s", "4h3h", "KhKd")] == pytest.approx([1, 0, 1], abs=0.01)
    assert np.array(at.holes)[at.locked].tolist() == ["4s3s"]


@pytest.mark.parametrize("bits", [32, 16])
def test_a_lock_holds_on_its_own_card_and_not_on_one_like_it(bits):
    found = sparring.solve(**FLOP, locks={"x,x,3s,allin": "fold"}, target=0.005, bits=bits)
    locked, free = (found.at(["x", "x", card, "allin"]) for card in ("3s", "3d"))
    assert locked.frequencies == pytest.approx([1, 0])
    assert free.frequencies[1] > 0.2
    assert not free.locked.any()


def test_after_an_action_that_a_lock_never_takes_there_is_no_worth():
    found = sparring.solve(**POLAR, locks={"": "check"})
    at = found.to_dict(["allin"])["strategy"]
    assert (at["values"], at["equities"], at["action_values"]) == ([None], [None], [[None, None]])
    assert (
        "all" in command("solve", *flags(POLAR | {"bets": "a"}), "--lock", "=x", "--moves=a").stdout
    )
