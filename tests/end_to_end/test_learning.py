"""Runs of fixed length through the real launcher, services and Redis."""

import pytest

from tests.builders import RESNET, TINY
from tests.processes import set_flags, sparring, sparring_json


@pytest.mark.parametrize(("preset", "samples"), [("xiangqi", 150_000), ("connect_four", 150_000)])
def test_a_short_run_beats_its_untrained_self(tmp_path, preset, samples):
    run, flags = tmp_path / "run", ["--samples", samples, "--set", "evaluation.share=0"]
    status = sparring_json("train", preset, "--run", run, "--port", 0, *flags)
    assert status["samples"] >= samples
    assert status["refused"] == {}
    untrained = run / "evaluator/first.safetensors"
    result = sparring_json("match", run, untrained, "--games", 100, "--simulations", 16)
    assert result["score_interval"][0] > 0.6


def test_the_gpu_preset_trains_at_a_small_size_and_says_how_strong_it_is(tmp_path):
    changes = [*TINY, *RESNET, "search.method=puct"]
    flags = ["--samples", 1500, "--selfplay", 2, *set_flags(changes)]
    report = sparring("train", "xiangqi-gpu", "--run", tmp_path, "--port", 0, *flags).stdout
    assert "\x1b" not in report
    assert all(part in report for part in ("Elo [95%]", "random", "Next:", "sparring match"))
    status = sparring_json("status", tmp_path)
    assert status["rating"]["version"] == status["version"]
    assert status["metrics"]["kl"] > 0
    assert sparring_json("match", f"{tmp_path}:best", "random", "--games", 2, "--simulations", 2)
