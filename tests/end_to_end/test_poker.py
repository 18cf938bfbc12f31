"""Deep CFR through the real launcher, services and Redis."""

import json

import pyspiel
import pytest
from pokerkit import HandHistory

from sparring import exploit, match
from tests.builders import TINY_HOLDEM
from tests.processes import set_flags, sparring, sparring_json


def test_kuhn_with_the_shipped_settings_is_solved(tmp_path):
    run, file = tmp_path / "run", tmp_path / "policy.json"
    status = sparring_json("train", "kuhn", "--run", run, "--port", 0)
    assert (status["metrics"]["iterations"], status["refused"]) == (100, {})
    assert (
        sparring_json("export", run, "--format", "openspiel", "-o", file)["information_states"]
        == 12
    )
    table = {
        name: [(int(action), share) for action, share in row.items()]
        for name, row in json.loads(file.read_text()).items()
    }
    theirs = pyspiel.exploitability(pyspiel.load_game("kuhn_poker"), table)
    ours = sparring_json("exploit", run)
    assert ours["exploitability"] == pytest.approx(theirs, abs=1e-6)
    assert theirs < 0.02
    assert ours["first_player_value"] == pytest.approx(-1 / 18, abs=0.005)
    assert sparring_json("exploit", f"{run}:best")["exploitability"] <= ours["exploitability"]
    assert sparring_json("match", run, "random")["interval"][0] > 50
    assert f"{run}:best is version " in sparring("match", f"{run}:best", "random").stderr
    again = sparring("train", "kuhn", "--run", run, "--port", 0, timeout=120)
    assert "it has done all its iterations" in again.stdout


def test_the_gpu_preset_trains_holdem_at_a_small_size_and_is_measured(tmp_path):
    changes = [*TINY_HOLDEM, "training.iterations=3", "training.min_samples=100"]
    run, hands = tmp_path / "run", tmp_path / "hands.phhs"
    flags = ["--run", run, "--port", 0, "--selfplay", 2, *set_flags(changes)]
    report = sparring("train", "holdem-gpu", *flags).stdout
    assert all(part in report for part in ("mbb/hand [95%]", "equity", "local best response"))
    found = sparring_json("exploit", run, "--hands", 20, "--from-street", "turn")
    assert (found["hands"], found["from_street"], found["method"]) == (20, "turn", "lbr")
    assert found == exploit(run, hands=20, from_street="turn").to_dict()
    assert found["lbr_mbb_per_hand"] != exploit(run, hands=20, seed=1).lbr_mbb_per_hand
    result = sparring_json("match", run, "equity", "--games", 30, "--phh", hands)
    assert result == match(run, "equity", games=30).to_dict()
    assert match(run, run, games=30).interval == [0, 0]  # duplicate deals cancel exactly
    with hands.open("rb") as file:
        assert len(list(HandHistory.load_all(file))) == result["games"] == 30
    assert "method lbr" in sparring("exploit", run, "--method", "exact", status=2).stderr
    assert "ask Analyze" in sparring("export", run, "-o", tmp_path / "x.json", status=2).stderr
