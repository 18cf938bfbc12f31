"""Runs of fixed length through the real launcher, services and Redis."""

from sparring import load
from tests.builders import RESNET, SHORT_BACKLOG, TINY
from tests.commands import command, command_json
from tests.processes import set_flags
from tests.slow import ONLY_IN_TEST_ORACLES


def trained(run, preset, samples, *changes):
    """Returns the run's untrained self."""
    flags = ["--samples", samples, *set_flags(["evaluation.share=0", *changes])]
    status = command_json("train", preset, "--run", run, "--port", 0, *flags)
    assert status["samples"] >= samples
    assert status["refused"] == {}
    return run / "evaluator/first.safetensors"


def score_interval(a, b, games):
    return command_json("match", a, b, "--games", games, "--simulations", 16)["score_interval"]


def test_a_short_run_beats_its_untrained_self(tmp_path):
    # With the preset's 1,024 games at once, a run this short would finish few of them.
    brisk = ["selfplay.games=256", "training.steps_per_version=10"]
    assert score_interval(tmp_path, trained(tmp_path, "xiangqi", 80_000, *brisk), 100)[0] > 0.6


@ONLY_IN_TEST_ORACLES  # test_added_game.py learns a smaller game with the same preset and adapter
def test_connect_four_learns_through_the_openspiel_adapter(tmp_path):
    # An untrained network stacks one column, which is a fair trick against a beginner.
    trained(tmp_path, "connect_four", 60_000)
    assert score_interval(tmp_path, "random", 400)[0] > 0.85


def test_the_gpu_preset_trains_at_a_small_size_and_says_how_strong_it_is(tmp_path):
    changes = [
        *TINY,
        *RESNET,
        SHORT_BACKLOG,
        "search.method=puct",
        "training.steps_per_version=20",  # few versions, so few milestones for a rating to play
        "evaluation.games=2",
        "evaluation.simulations=2",
        'evaluation.ladder=["fairy-stockfish:depth=1"]',
    ]
    flags = ["--samples", 600, "--selfplay", 2, *set_flags(changes)]
    report = command("train", "xiangqi-gpu", "--run", tmp_path, "--port", 0, *flags).stdout
    assert "\x1b" not in report
    assert all(part in report for part in ("Elo [95%]", "random", "Next:", "sparring match"))
    status = command_json("status", tmp_path)
    assert status["rating"]["version"] == status["version"]
    assert status["metrics"]["kl"] > 0
    best = load(f"{tmp_path}:best")
    assert best.version == status["rating"]["best_version"] > load(f"{tmp_path}:first").version
    assert sum(move.visits for move in best.analyze(simulations=16).moves) == 16
