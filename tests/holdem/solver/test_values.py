"""What solved turns and rivers are worth, by outside oracles and by the textbook."""

import pyspiel
import pytest

import sparring
from tests.holdem.solver.efg_oracle import Oracle
from tests.holdem.solver.spots import RIVER


@pytest.mark.parametrize(
    ("bets", "raises", "low", "high"),
    [([0.5, 1], [1], -63.27, -62.88), ("0.5,1,2", "50%, 100%, 200%", -64.48, -64.08)],
)
def test_rivers_have_postflop_solvers_values(bets, raises, low, high):
    found = sparring.solve(**RIVER, bets=bets, raises=raises, target=2e-4)
    assert low < found.value < high
    assert found.exploitability <= 0.4


def test_a_turn_has_postflop_solvers_value():
    found = sparring.solve("Ks9h5d2c", pot=2000, stack=19_000, bets=[1], raises=[], target=0.01)
    assert -90.63 - found.exploitability < found.value < -86.68 + found.exploitability


@pytest.mark.parametrize(
    ("board", "ranges"),
    [
        (
            "Ks9h5d2c7s",
            [
                {"AsKd": 2, "8h6h": 1, "QsJs": 4, "9s9c": 1, "AhQd": 3},
                {"AcKd": 1, "KhQs": 4, "AhKc": 2, "5s5c": 1, "Th9s": 4},
            ],
        ),
        ("Ks9s5d2c", [{"9h9c": 1, "QsJs": 4}, {"AhKd": 4, "AsQs": 2}]),
    ],
    ids=["river", "turn"],
)
def test_openspiel_finds_the_same_value_and_exploitability(board, ranges):
    oracle = Oracle(board, 101, 400, ranges)
    texts = [",".join(f"{hole}:{weight / 4}" for hole, weight in r.items()) for r in ranges]
    spot = {"pot": 101, "stack": 400, "bets": [1], "raises": [], "ranges": texts}
    found = sparring.solve(board, **spot, target=0.003)
    policy, root = oracle.policy(found), oracle.game.new_initial_state()
    assert found.exploitability == pytest.approx(
        pyspiel.exploitability(oracle.game, policy), abs=1e-3
    )
    assert found.value == pytest.approx(
        pyspiel.expected_returns(root, policy, -1, True)[0], abs=1e-3
    )
    if len(board) == 10:
        theirs = pyspiel.CFRPlusSolver(oracle.game)
        for _ in range(1000):
            theirs.evaluate_and_update_policy()
        exact = pyspiel.expected_returns(root, theirs.average_policy(), -1, True)[0]
        assert sparring.solve(board, **spot, target=2e-5).value == pytest.approx(exact, abs=0.02)


def test_openspiel_finds_the_same_with_rake_and_merged_suits():
    ranges = [{"9h9c": 1, "9h9d": 1, "QsJs": 4}, {"AhKd": 4, "AhKc": 4, "AsQs": 2}]
    oracle = Oracle("Ks9s5h2h", 101, 400, ranges, rake=(0.1, 35))
    texts = [",".join(f"{hole}:{weight / 4}" for hole, weight in r.items()) for r in ranges]
    spot = {"pot": 101, "stack": 400, "bets": [1], "raises": [], "ranges": texts}
    found = sparring.solve("Ks9s5h2h", **spot, rake=(0.1, 35), target=0.01)
    assert len(found._solver.streets[1].deals.chances) == 48 - 13
    policy, root = oracle.policy(found), oracle.game.new_initial_state()
    gains = pyspiel.nash_conv(oracle.game, policy)
    assert found.exploitability == pytest.approx(gains / 2, abs=1e-3)
    values = pyspiel.expected_returns(root, policy, -1, True)
    assert [found.value, found.second_value] == pytest.approx(values, abs=1e-3)


def test_the_nuts_and_air_against_a_bluff_catcher_play_as_the_textbook_says():
    found = sparring.solve(
        "Ks9h5d2c7s", pot=100, stack=100, ranges=["8h6h,4d3d", "AcKd"], target=1e-4
    )
    root, answer = found.strategy, found.at(["allin"])
    assert (root.holes, root.actions) == (["8h6h", "4d3d"], ["check", "r50", "r100"])
    assert root.probabilities[:, -1] == pytest.approx([1, 0.5], abs=0.01)
    assert root.values == pytest.approx([100, -50], abs=0.5)
    assert (answer.player, answer.pot, answer.actions) == (1, 200, ["fold", "call"])
    assert answer.probabilities[0] == pytest.approx([0.5, 0.5], abs=0.01)
    assert found.value == pytest.approx(25, abs=0.02)
    assert (root.line_frequency, answer.line_frequency) == pytest.approx((1, 0.75), abs=0.01)
    assert root.loss < 0.05


def test_worths_on_a_river_of_a_turn_are_those_of_that_card():
    found = sparring.solve("Ks9h5d2c", pot=100, stack=50, bets=[], ranges=["AcKd", "8h6h,QcQd"])
    hit, missed = (found.at(["check", "check", card, "allin"]) for card in ("7s", "Jd"))
    assert hit.board == "Ks9h5d2c7s"
    assert hit.probabilities[hit.holes.index("8h6h")] == pytest.approx([0, 1], abs=0.01)
    assert missed.probabilities[missed.holes.index("8h6h")] == pytest.approx([1, 0], abs=0.01)
    assert missed.values[missed.holes.index("8h6h")] == pytest.approx(-50, abs=1)


@pytest.mark.parametrize(("pot", "stack"), [(12.5, 93.75), (6, 97)])
def test_amounts_in_big_blinds_give_a_hundredth_of_the_value_in_chips(pot, stack):
    spot = RIVER | {"bets": "33%,50%", "ranges": ["QQ+,86s,QJs", "AK,99"]}
    small = sparring.solve(**spot | {"pot": pot, "stack": stack})
    large = sparring.solve(**spot | {"pot": 100 * pot, "stack": 100 * stack})
    assert 100 * small.value == pytest.approx(large.value)
    assert 100 * small.strategy.values == pytest.approx(large.strategy.values)
    assert small.at([f"r{pot / 2:.2f}"]).pot == 1.5 * pot
