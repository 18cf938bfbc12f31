"""Flops, with their merged suits, threads and 16-bit tables."""

import json
import re
import subprocess

import numpy as np
import pytest

import sparring
from sparring.holdem.solver.solving import SolveJob, SolveOptions
from tests.commands import command
from tests.holdem.solver.pair_oracle import PairOracle
from tests.holdem.solver.spots import CALLER, FLOP, RAISER, RIVER, flags
from tests.known import DATA
from tests.processes import SPARRING

ONE_SUIT = FLOP | {"stack": 3000, "bets": "0.75", "ranges": [RAISER, CALLER]}
PEERS = json.loads((DATA / "postflop_solver.json").read_text())


@pytest.mark.parametrize("bits", [32, 16])
def test_a_flop_has_its_known_value(bits):
    found = sparring.solve(**ONE_SUIT, target=0.002, bits=bits)
    assert -19.20 < found.value < -14.57
    assert found.exploitability <= 2.4


@pytest.mark.parametrize("case", PEERS["flops"], ids=lambda case: case["name"])
def test_postflop_solver_finds_the_same_value_and_equities(case):
    found = sparring.solve(**case["spot"], target=0.001)
    assert found.value == pytest.approx(case["value"], abs=0.001 * case["spot"]["pot"])
    equities = dict(zip(found.strategy.holes, found.strategy.equities, strict=True))
    assert equities == pytest.approx(case["equities"], abs=1e-5)


@pytest.mark.parametrize(
    ("board", "rake", "locks", "turns"),
    [
        ("8h7h2h", (0, 0), {}, 23),
        ("8h8s2d", (0.05, 100), {"x,x,3c,x,x,Ac": "allin:AKs; check:AA:0.5; allin:AA:0.5"}, 37),
    ],
    ids=["three suits alike", "a pair, rake and a lock"],
)
def test_every_pair_of_holes_on_every_run_out_gives_the_same_figures(board, rake, locks, turns):
    sizes = {"bets": "none; flop=0.5; first river=allin", "raises": "none"}
    spot = FLOP | sizes | {"board": board, "rake": rake, "locks": locks}
    found = sparring.solve(**spot, target=0.003)
    assert len(found._solver.streets[1].deals.chances) == turns
    oracle = PairOracle(found, rake)
    values = [oracle.winnings(seat) for seat in (0, 1)]
    gains = [oracle.winnings(seat, best=True) - values[seat] for seat in (0, 1)]
    assert [found.value, found.second_value] == pytest.approx(values, abs=0.01)
    assert found.exploitability == pytest.approx(np.mean(gains), abs=0.01)
    for line in ("r600", "x x Ks", "x x Ks x x Qs", "x x 3d x x 4s allin"):
        at, worths = found.at(line.split()), oracle.worths(line.split())
        assert set(at.holes) == set(worths)
        assert at.equities == pytest.approx([worths[hole][0] for hole in at.holes], abs=1e-4)
        expected = np.array([worths[hole][1] for hole in at.holes])
        assert at.action_values == pytest.approx(expected, abs=0.1)
        assert at.values == pytest.approx((at.probabilities * expected).sum(axis=1), abs=0.1)


def test_a_range_that_names_suits_keeps_them_apart():
    ranges = ["AA,AsKs,76s", "QQ,88,KQs"]
    found = sparring.solve(**FLOP | {"ranges": ranges}, target=0.05)
    assert len(found._solver.streets[1].deals.chances) == 49 - 13
    assert "AsKs" in found.at(["x", "x", "Ad"]).holes
    assert "AsKs" not in found.at(["x", "x", "As"]).holes


def test_the_threads_change_no_figure():
    moves = ["check", "r600", "call", "Kd"]
    alone, shared = (sparring.solve(**FLOP, target=0.01, threads=n).to_dict(moves) for n in (1, 3))
    assert alone == shared


def test_an_action_that_is_never_taken_is_worth_what_good_play_after_it_would_win():
    found = sparring.solve(**FLOP)
    at, root = found.strategy, found._solver.game.subgame[0]
    children = range(root.children(0).start, root.children(0).stop)
    best, played = (found._solver.values(0, children, best=flag) for flag in (True, False))
    assert at.probabilities.min() < 1e-3
    assert (best - played).max() / at.meetings.min() < 0.01 * FLOP["pot"]


def test_16_bits_are_chosen_where_only_they_fit(monkeypatch):
    def plan(free, **options):
        monkeypatch.setattr("sparring.holdem.solver.plan.memory_left", lambda: free)
        return SolveJob(ONE_SUIT, SolveOptions(**options)).plan

    assert (plan(30e6).bits, plan(20e6).bits) == (32, 16)
    with pytest.raises(sparring.InputError, match=r"needs 21 MB at 32 bits, .* 18 MB; use 16 bits"):
        plan(20e6, bits=32)
    with pytest.raises(sparring.InputError, match=r"needs 11 MB at 16 bits, .* 9 MB; use fewer"):
        plan(10e6)


def test_the_plan_says_how_much_memory_the_tables_take():
    job = SolveJob(ONE_SUIT, SolveOptions(target=1))
    streets = job.run(lambda _: None)._solver.streets
    assert job.plan.table_bytes == sum(each.sums.nbytes + each.regrets.nbytes for each in streets)


def test_a_tree_beyond_the_limit_of_the_process_is_refused_at_once():
    spot = flags(RIVER | {"board": "Ks9h5d", "stack": 9000, "bets": "0.5"})
    done = subprocess.run(
        ["bash", "-c", 'ulimit -v 2000000; exec "$@"', "-", *SPARRING, "solve", *spot],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert re.search(r"needs [\d.]+ GB at 16 bits, and the limit here is", done.stderr)


def test_a_solve_that_rounding_holds_up_ends():
    spot = RIVER | {"ranges": ["QQ+,86s,QJs", "AK,99"]}
    said = command("solve", *flags(spot), "--bits=16", "--target=0.00001").stderr
    assert re.search(r"not reached in [\d,]+ iterations; 32 bits would get further", said)
    assert "50,000" not in said
