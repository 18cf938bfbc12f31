"""Runs that the first release left in its embedded Redis when it was killed. Never rewrite them."""

import json

import pytest

from sparring.runs.folder import RunFolder, find_model
from sparring.runs.status import find_status
from sparring.storage.upgrade import FORMAT
from tests.commands import command_json
from tests.known import STORED, STORED_LATER, unpacked

ACCEPTED = json.loads((STORED / "killed.json").read_text())


@pytest.mark.parametrize("preset", ACCEPTED)
def test_every_sample_that_its_redis_accepted_is_learned_from(tmp_path, preset):
    run, accepted = unpacked(f"killed_{preset}", tmp_path), ACCEPTED[preset]
    assert find_status(str(run)).samples < accepted
    flags = ["--port", 0, "--selfplay", 0, "--samples", accepted, "--minutes", 4]
    status = command_json("train", preset, "--run", run, *flags)
    assert (status["samples"], status["lost_samples"], status["refused"]) == (accepted, 0, {})


@pytest.mark.parametrize("name", ["xiangqi", "blueprint"])
def test_a_run_that_b5440a0_stored_trains_on_and_is_rated(name, tmp_path):
    run = unpacked(name, tmp_path, STORED_LATER)
    known = json.loads((STORED_LATER / "answers.json").read_text())[name]
    preset = RunFolder(run).stored()[1].preset
    flags = "--run", run, "--port", 0, "--samples", known["samples"] + 300
    status = command_json("train", preset, *flags)
    assert status["samples"] > known["samples"]
    assert status["rating"]["version"] == status["version"] > known["version"]
    newest = RunFolder(run).checkpoints.paths()[-1] / "checkpoint.json"
    assert json.loads(newest.read_text())["format"] == FORMAT
    assert find_model(f"{run}:v{known['version']}").samples == known["samples"]
