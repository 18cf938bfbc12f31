import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import sparring
from sparring.runs.folder import RunFolder
from tests.known import STORED, unpacked
from tests.processes import contents

ANSWERS = json.loads((STORED / "answers.json").read_text())


def test_importing_loads_nothing_and_playing_needs_no_torch_and_writes_nothing(runs):
    code = f"""
import sys, sparring
assert not {{"numpy", "typing", "grpc"}} & (sys.modules.keys() - before)
agent = sparring.load({str(runs / "xiangqi")!r})
agent.analyze(simulations=4), sparring.match(agent, "random", games=2, simulations=2)
assert not {{"torch", "redis", "grpc"}} & sys.modules.keys()
"""
    before = contents(runs)
    subprocess.run(
        [sys.executable, "-c", f"import sys; before = set(sys.modules){code}"], check=True
    )
    assert contents(runs) == before
    assert all(getattr(sparring, name).__doc__ for name in sparring.__all__)


@pytest.mark.parametrize("name", ANSWERS)
def test_analyze_gives_the_answers_that_the_first_release_gave(runs, name):
    agent, known = sparring.load(runs / name), ANSWERS[name]
    found = agent.analyze(**known["question"], simulations=1)
    assert (found.version, agent.samples) == (known["version"], known["samples"])
    probs = {move.move: move.prior or move.probability for move in found.moves}
    assert {move: probs[move] for move in known["shares"]} == pytest.approx(
        known["shares"], abs=1e-4
    )


@pytest.mark.parametrize(("name", "history"), [("kuhn", [0, 1]), ("connect_four", [3, 3])])
def test_a_pickled_agent_answers_alike_and_takes_openspiels_action_numbers(runs, name, history):
    agent, named = sparring.load(runs / name), []
    state = agent.as_policy().game.new_initial_state()
    for action in history:
        named.append(state.action_to_string(action))
        state.apply_action(action)
    assert pickle.loads(pickle.dumps(agent)).analyze(np.array(history)) == agent.analyze(named)


def test_a_spec_names_any_model_that_a_run_has_kept(runs):
    run, kept = runs / "kuhn", RunFolder(runs / "kuhn").kept_models()
    first = sparring.load(f"{run}:first")
    for version in (*kept, first.version):
        assert sparring.load(f"{run}:v{version}").version == version
    assert first.version < sparring.load(run).version == max(kept)
    with pytest.raises(
        sparring.InputError, match=f"not kept version 999999; it has .*v{max(kept)}"
    ):
        sparring.load(f"{run}:v999999")
    searching = sparring.load(f"{runs}/xiangqi:first:simulations=24")
    assert sum(move.visits for move in searching.analyze().moves) == 24


@pytest.mark.parametrize(
    ("board", "moves"), [("", []), ("Ah7c2d", ["r250", "call"]), ("Ah7c2d", ["r333", "c", "allin"])]
)
def test_a_strategy_has_analyzes_answer_for_every_hole_that_the_board_allows(runs, board, moves):
    agent = sparring.load(runs / "holdem")
    found = agent.strategy(board=board, moves=moves)
    blocked = [hole[:2] in board or hole[2:] in board for hole in found.holes]
    assert (len(set(found.holes)), sum(blocked)) == (1326, 150 if board else 0)
    assert found.probabilities.sum(axis=1) == pytest.approx(1 - np.array(blocked), abs=1e-5)
    assert found == agent.strategy(board=board, moves=moves)
    for hole in ("AsKd", "3c2c", "QhQd"):
        ranked = agent.analyze(moves, hole=hole, board=board).moves
        row = dict(zip(found.actions, found.probabilities[found.holes.index(hole)], strict=True))
        assert row == pytest.approx({move.move: move.probability for move in ranked}, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("load('nowhere')", "no run folder or checkpoint nowhere"),
        ("load('x' * 5000)", "no run folder or checkpoint xxx"),
        ("load('kuhn:last')", "a run takes :best, :first or a version"),
        ("load('greedy')", "greedy has no network"),
        ("load(None)", "spec must be a string"),
        ("load('kuhn', device='tpu')", "device"),
        ("load('xiangqi').analyze('h2e2')", "moves must be a list"),
        ("load('xiangqi').analyze(['h2h1', 'e0e9'])", "ply 2: e0e9 is not legal"),
        ("load('xiangqi').analyze(simulations=0)", "simulations must be a whole number from 1"),
        ("load('xiangqi').strategy()", "strategy is for holdem"),
        ("load('holdem').strategy(moves=['r250', 'call'])", "the board has 3 cards, not 0"),
        ("load('holdem').strategy(moves=['fold'])", "the betting is over"),
        ("load('holdem').strategy(board='AhAh2d', moves=['c', 'c'])", "a card is there twice"),
        ("match('xiangqi', 'kuhn')", "kuhn plays kuhn_poker, not xiangqi"),
        ("match('kuhn', 'random', games=1.5)", "games must be a whole number"),
        ("match('kuhn', 'random', pgn='a.pgn')", "PGN files are for xiangqi"),
        ("match('xiangqi', 'mine:depth=1', engines={'mine': ['/no/such']})", "no program"),
        ("match('kuhn', 'random', on_progress=True)", "on_progress must be a function"),
        ("exploit('kuhn', method='Exact')", "there is no method 'Exact'"),
        ("exploit('xiangqi')", "no fixed policy"),
        ("train('kuhn', run='new', settings={'sede': 1})", "did you mean seed"),
        ("train('kuhn', run='new', settings={'training': {'batch_size': 0}})", "batch_size"),
        ("train('kuhn', run='new', minutes='1')", "minutes must be a number"),
        ("train('kuhn', run='new', samples=True)", "samples must be a whole number"),
        ("train('kuhn', run='new', settings={1: 2})", "settings must be a mapping"),
        ("train('kuhn', run='new', engines=['mine'])", "engines must be a mapping"),
        ("solve('Ks9h5d2c7s', pot='6', stack=9)", "pot must be a number"),
        ("solve('Ks9h5d2c7s', pot=6, stack=9, ranges='AA')", "ranges must be two strings"),
    ],
)
def test_bad_input_raises_input_error_with_its_cause(runs, monkeypatch, call, cause):
    monkeypatch.chdir(runs)
    with pytest.raises(sparring.InputError, match=cause):
        eval(f"sparring.{call}")
    assert not (runs / "new").exists()


def test_a_position_is_not_lost_because_the_few_moves_that_were_tried_are(tmp_path):
    agent = sparring.load(unpacked("xiangqi", tmp_path))
    analysis = agent.analyze(["h2e2", "a6a5", "e2e6", "a9a8", "b2b4"], simulations=16)
    assert analysis.moves[0].value is None
    assert -1 < analysis.value < 1
