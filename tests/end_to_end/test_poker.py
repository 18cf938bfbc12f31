"""Deep CFR through the real launcher, services and Redis."""

from pokerkit import HandHistory

from sparring import exploit, match
from tests.builders import TINY_HOLDEM
from tests.commands import command, command_json
from tests.processes import set_flags


def test_the_gpu_preset_trains_holdem_at_a_small_size_and_is_measured(tmp_path):
    changes = [*TINY_HOLDEM, "training.iterations=3", "checkpoints.every_versions=2"]
    run, hands = tmp_path / "run", tmp_path / "hands.phhs"
    flags = ["--run", run, "--port", 0, "--selfplay", 2, *set_flags(changes)]
    report = command("train", "holdem-gpu", *flags).stdout
    assert all(part in report for part in ("mbb/hand [95%]", "equity", "local best response"))
    found = command_json("exploit", run, "--hands", 20, "--from-street", "turn")
    assert (found["hands"], found["from_street"], found["method"]) == (20, "turn", "lbr")
    assert found == exploit(run, hands=20, from_street="turn").to_dict()
    assert found["lbr_mbb_per_hand"] != exploit(run, hands=20, seed=1).lbr_mbb_per_hand
    result = command_json("match", run, "equity", "--games", 30, "--phh", hands)
    assert result == match(run, "equity", games=30).to_dict()
    assert match(run, run, games=30).interval == [0, 0]  # duplicate deals cancel exactly
    with hands.open("rb") as file:
        assert len(list(HandHistory.load_all(file))) == result["games"] == 30
    assert "method lbr" in command("exploit", run, "--method", "exact", status=2).stderr
    assert "ask Analyze" in command("export", run, "-o", tmp_path / "x.json", status=2).stderr
