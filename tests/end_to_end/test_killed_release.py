"""Runs that the first release left in its embedded Redis when it was killed. Never rewrite them."""

import json

import pytest

from sparring.runs.status import find_status
from tests.known import STORED, unpacked
from tests.processes import sparring_json

ACCEPTED = json.loads((STORED / "killed.json").read_text())


@pytest.mark.parametrize("preset", ACCEPTED)
def test_every_sample_that_its_redis_accepted_is_learned_from(tmp_path, preset):
    run, accepted = unpacked(f"killed_{preset}", tmp_path), ACCEPTED[preset]
    assert find_status(str(run)).samples < accepted
    flags = ["--port", 0, "--selfplay", 0, "--samples", accepted, "--minutes", 4]
    status = sparring_json("train", preset, "--run", run, *flags)
    assert (status["samples"], status["lost_samples"], status["refused"]) == (accepted, 0, {})
