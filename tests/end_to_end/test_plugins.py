"""The manual's example of a network, a loss and a search from another package, installed."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.commands import command
from tests.processes import sparring_json

EXAMPLE = Path(__file__).parents[2] / "examples/plugins"

IN_A_REPLICA = """
import sys
from pathlib import Path
import numpy as np
from sparring.runtime.predictor import Prediction
from sparring.runs.folder import RunFolder
import sparring_selfplay.service

class Flat:
    def predict(self, model, inputs):
        logits, values = (np.zeros(len(inputs[name]), "f4") for name in ("moves", "counts"))
        return Prediction({"logits": logits, "values": values}, 1)

RunFolder(Path(sys.argv[1])).stored()[1].build_algorithm().actor(Flat(), [0]).step()
print("my_plugins.search" in sys.modules, "torch" in sys.modules)
"""


def test_installed_plugins_are_trained_and_measured_with_no_change_here(tmp_path, monkeypatch):
    words = ["train", EXAMPLE / "plugins.toml", "--run", run := tmp_path / "run", "--port", 0]
    missing = "network.kind = 'mlp' names a network plug-in that is not installed"
    assert missing in command(*words, status=2).stderr
    assert not run.exists()
    flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, tmp_path, EXAMPLE], check=True)

    with monkeypatch.context() as installed:
        installed.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        changes = ["--set", "search_options.temperature=0.2", "--set", "evaluation.games=4"]
        status = sparring_json(*words, "--samples", 25_000, *changes)
        result = sparring_json("match", run, "random", "--games", 600, "--simulations", 1)
        imported = subprocess.check_output([sys.executable, "-c", IN_A_REPLICA, run], text=True)
    assert status["refused"] == {}
    assert status["metrics"]["extra_loss"] < 0
    assert status["metrics"]["explained_variance_before"] > 0.2  # 0 for an untrained network
    assert status["rating"]["version"] == status["version"]
    assert result["score_interval"][0] > 0.5  # four random plies decide many games
    assert imported.split() == ["True", "False"]
    stored = json.loads((run / "run.json").read_text())["settings"]
    assert stored["network_options"] == {"hidden": 64, "layers": 2}
    assert stored["search_options"] == {"temperature": 0.2}
    assert missing in command("match", run, "random", status=2).stderr
