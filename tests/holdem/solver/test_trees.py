"""The bets and raises that a spot offers."""

import json

import pytest

import sparring
from sparring.holdem.solver.solving import SolveJob, SolveOptions
from tests.holdem.solver.spots import RIVER
from tests.known import DATA


def test_a_raise_may_be_a_multiple_of_the_streets_last_bet():
    spot = {"board": "Ks9h5d2c", "ranges": ["AA", "KQs"], "raises": "2.5x", "target": 1}
    solution = sparring.solve(**RIVER | spot)
    assert solution.at(["r1000"]).actions == ["fold", "call", "r2500", "r19000"]
    assert "r6250" in solution.at(["r1000", "r2500"]).actions
    assert "r6000" in solution.at(["r1000", "call", "7s", "r3000"]).actions


def actions(moves, **changes):
    spot = {"board": "Ks9h5d", "pot": 1000, "stack": 13_000, "ranges": ["AA", "QQ"]} | changes
    lines = SolveJob(spot, SolveOptions()).spot.lines
    return lines.labels(lines.to_decision(moves.split())[-1])


def test_each_street_and_player_has_the_sizes_of_the_narrowest_scope():
    bets = "1; flop=25%; ip flop=0.4,0.6; oop river, turn: 2"
    assert actions("", bets=bets) == ["check", "bet 250", "all in"]
    assert actions("x", bets=bets) == ["check", "bet 400", "bet 600", "all in"]
    assert actions("x x 2c", bets=bets) == ["check", "bet 2,000", "all in"]
    assert actions("x x 2c x", bets=bets) == ["check", "bet 1,000", "all in"]
    assert actions("x x 2c x x 3c", bets=bets) == ["check", "bet 2,000", "all in"]
    assert actions("x x 2c", bets="flop=0.25") == ["check", "bet 500", "bet 1,000", "all in"]
    assert actions("r500", raises="first=1; second=3x") == [
        "fold",
        "call",
        "raise to 1,500",
        "all in",
    ]


def test_a_donk_is_a_lead_into_the_player_who_bet_last():
    bets = "0.5; donk=none; river donk=0.2"
    assert actions("x b c 2c", bets=bets) == ["check"]
    assert actions("b r c 2c", bets=bets) == ["check"]
    assert actions("b c 2c", bets=bets) == ["check", "bet 1,000", "all in"]
    assert actions("x b c 2c x x 3c", bets=bets) == ["check", "bet 1,000", "all in"]
    assert actions("x x 2c x b c 3c", bets=bets) == ["check", "bet 400", "all in"]


def test_a_geometric_bet_on_each_street_is_all_in_on_the_river():
    tree = {"bets": "e", "allin_threshold": 0}
    assert actions("", **tree) == ["check", "bet 1,000"]
    assert actions("b c 2c", **tree) == ["check", "bet 3,000"]
    assert actions("b c 2c b c 3c", **tree) == ["check", "all in"]
    assert actions("", bets="2e,2e150%") == ["check", "bet 1,500", "bet 2,098", "all in"]


def test_all_in_is_left_out_beyond_the_threshold_unless_it_is_named():
    tree = {"bets": "1", "allin_threshold": 4}
    assert actions("", **tree) == ["check", "bet 1,000"]
    assert actions("b", **tree) == ["fold", "call", "raise to 4,000", "all in"]
    assert actions("", **tree | {"bets": "1,allin"}) == ["check", "bet 1,000", "all in"]
    with pytest.raises(sparring.InputError, match="'allin' is not in the tree"):
        actions("allin", **tree)


def test_a_move_may_be_named_by_its_share_of_the_pot():
    assert actions("b33%", bets="1/3,1") == actions("r333", bets="1/3,1")
    with pytest.raises(sparring.InputError, match="'bet' could be more than one action"):
        actions("bet", bets="1/3,1")


def test_a_spoken_bet_may_count_only_its_street_unless_that_is_ambiguous():
    tree, turn = {"bets": "0.5,1", "raises": "3x"}, "r500 c 2c "
    assert actions(turn + "bet2000", **tree) == actions(turn + "b2500", **tree)
    assert actions(turn + "bet2000", **tree)[2] == "raise to 6,000"
    with pytest.raises(sparring.InputError, match="'b1500' could be more than one action"):
        actions(turn + "b1500", bets="0.5,0.75")


@pytest.mark.parametrize("case", json.loads((DATA / "postflop_solver.json").read_text())["trees"])
def test_postflop_solver_offers_the_same_sizes(case):
    assert actions(case["moves"], **case["spot"]) == case["labels"]
