"""Experiments whose runs are already trained, so that only their measuring is tested."""

import json
import sys
from dataclasses import replace

import pytest

from sparring.runs.model_file import read_model
from tests.builders import tiny_model
from tests.commands import command, command_json
from tests.known import STORED_LATER, unpacked

LOSS = """from sparring.plugins import LossPlugin
from tried_scales import SCALE

class Tried(LossPlugin):
    def loss(self, batch):
        return SCALE * batch.log_policy.mean()
"""
WITH_A_LOSS = """preset = "connect_four"
seeds = 1
budget.samples = 10
measure = {milestones = 1, pool = ["random"], games = 2, simulations = 1}
[variants.tried]
training.extra_loss = "tried"
"""


def trained(output, variant, seed, model):
    (folder := output / "models" / variant / f"seed-{seed}").mkdir(parents=True)
    (folder / "1.safetensors").write_bytes(model.encode())
    (folder / "spent.json").write_text('{"format": 1, "spent": 1e9, "samples": 10}')


def test_verdicts_are_corrected_for_their_number(tmp_path):
    output, file = unpacked("experiment", tmp_path, STORED_LATER), tmp_path / "experiment.toml"
    first = (STORED_LATER / "experiment.toml").read_text().partition("[variants.preset]")[0]
    model, values = read_model(output / "models/preset/seed-0/1.safetensors"), {}
    # The second is better with a p of 0.02, which is enough only if it is the one comparison.
    for variant, mean in {"a": 0.5, "b": 0.47, "c": 0.5, "d": 0.5, "e": 0.5}.items():
        for seed, luck in enumerate([-0.01, 0, 0.01]):
            trained(output, variant, seed, own := replace(model, run_id=f"{variant}{seed}"))
            who = f"version {own.version} of run {own.run_id} (weights {own.digest()[:12]})"
            values[f"{who}, 0 hands"] = mean + luck
    (output / "exploitability.json").write_text(json.dumps({"format": 1, "values": values}))

    for variants, verdict in [("ab", "better"), ("abcde", "no clear difference")]:
        file.write_text(first + "".join(f"[variants.{name}]\n" for name in variants))
        found = command_json("experiment", file, "--output", output)
        assert found["variants"][1]["difference_from_first"]["verdict"] == verdict


@pytest.fixture
def package(tmp_path, monkeypatch):
    (info := tmp_path / "tried-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tried\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[sparring.losses]\ntried = tried_loss:Tried\n")
    (tmp_path / "tried_loss.py").write_text(LOSS)
    (tmp_path / "tried_scales.py").write_text("SCALE = 0.1\nUNUSED = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in ("tried_loss", "tried_scales"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("file", "old", "new", "is_the_same"),
    [
        ("tried_loss.py", "mean()", "sum()", False),
        ("tried_scales.py", "0.1", "0.2", False),
        ("tried_scales.py", "UNUSED = 1", "UNUSED = 2", True),
        ("tried_loss.py", "mean()", "mean()  # a comment", True),
        ("tried_loss.py", "\nclass", "import math\nclass Other(LossPlugin): math.e\nclass", True),
    ],
)
def test_a_variant_is_not_resumed_with_other_code(package, file, old, new, is_the_same):
    (toml := package / "experiment.toml").write_text(WITH_A_LOSS)
    (output := package / "out").mkdir()
    terms = {"game": "connect_four", "budget": "10 samples"}
    terms |= {"measure.milestones": 1, "measure.simulations": 1}
    (output / "experiment.json").write_text(
        json.dumps({"format": 1, "terms": terms, "variants": {}})
    )
    trained(output, "tried", 0, tiny_model(preset="connect_four"))
    table = command("experiment", toml, "--output", output).stdout

    (package / file).write_text((package / file).read_text().replace(old, new))
    again = command("experiment", toml, "--output", output, status=0 if is_the_same else 2)
    assert again.stdout == (table if is_the_same else "")
    assert ("other code for the loss plug-in tried" in again.stderr) != is_the_same
