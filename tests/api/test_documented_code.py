"""The tutorial and the API's page, run as they are written but for less time."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import types

import pyspiel
import pytest

import sparring
from tests import forked
from tests.builders import TINY_RUN
from tests.commands import command, command_json
from tests.known import unpacked
from tests.manual import DOCS
from tests.processes import SPARRING

SHORTER = {
    "--minutes 5": "--samples 1000 --port 0",
    "--games 100": "--games 2 --simulations 2",
    "games=100": "games=2",
    ", minutes=2": "",  # Kuhn then ends with its iterations, however busy the machine is
    "minutes=1,": "samples=1,",
}


def follow(page, changes=()):
    """Runs its Python in one namespace, which is returned, and its commands in a shell."""
    text, names = (DOCS / page).read_text(), {}
    for written, shorter in (dict(changes) | SHORTER).items():
        text = text.replace(written, shorter)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            with forked.launchers_services():
                exec(code, names)
        else:
            script = f'sparring() {{ {shlex.join(SPARRING)} "$@"; }}\n{code}'
            small = os.environ | {"SPARRING_SET": " ".join(TINY_RUN)}
            subprocess.run(["bash", "-ec", script], env=small, check=True)
    return names


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The names that its Python defines, and the `folder` in which it was followed."""
    folder = tmp_path_factory.mktemp("tutorial")
    with contextlib.chdir(folder):
        without_a_gpu = {"sparring train xiangqi --set services.device=": "# "}
        return follow("training.md", without_a_gpu) | {"folder": folder}


def test_the_tutorial_gives_the_figures_that_it_promises(tutorial):
    assert tutorial["before"].exploitability == pytest.approx(0.458, abs=0.001)
    assert tutorial["after"].exploitability < 0.02
    assert tutorial["reply"].visits > 0


def test_kuhn_with_the_shipped_settings_is_solved(tutorial, tmp_path):
    run, file = tutorial["folder"] / "runs/kuhn", tmp_path / "policy.json"
    status = command_json("status", run)
    assert (status["metrics"]["iterations"], status["refused"]) == (100, {})
    assert (
        command_json("export", run, "--format", "openspiel", "-o", file)["information_states"] == 12
    )
    table = {
        name: [(int(action), share) for action, share in row.items()]
        for name, row in json.loads(file.read_text()).items()
    }
    theirs = pyspiel.exploitability(pyspiel.load_game("kuhn_poker"), table)
    ours = command_json("exploit", run)
    assert ours["exploitability"] == pytest.approx(theirs, abs=1e-6)
    assert theirs < 0.02
    assert ours["first_player_value"] == pytest.approx(-1 / 18, abs=0.005)
    assert command_json("exploit", f"{run}:best")["exploitability"] <= ours["exploitability"]
    assert command_json("match", run, "random")["interval"][0] > 50
    assert f"{run}:best is version " in command("match", f"{run}:best", "random").stderr
    again = command("train", "kuhn", "--run", run, "--port", 0)
    assert "it has done all its iterations" in again.stdout


def test_the_examples_of_the_api_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("xiangqi", "holdem"):
        unpacked(name, tmp_path / "runs")
    found = follow("python.md")["found"]
    assert str(found.actions).replace("'", '"') in (DOCS / "python.md").read_text()


def test_the_notebook_takes_a_curve_a_probe_and_an_onnx_file_out_of_a_run(tmp_path, monkeypatch):
    logged = []
    wandb = types.SimpleNamespace(init=lambda project: None, log=logged.append)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    monkeypatch.chdir(tmp_path)
    quicker = 'samples=6000, settings={"evaluation.games": 4, "evaluation.simulations": 4}, prog'
    names = follow("research.md", {"minutes=1, prog": quicker})

    last = names["rated"].iloc[-1]
    assert (last.version, last.samples) == (names["run"].version, names["run"].samples)
    assert 0 < last.minutes < 5
    assert last.elo_low <= last.elo <= last.elo_high
    assert (tmp_path / "curve.png").stat().st_size > 1000
    assert names["explained"] > 0.2
    moves, columns = names["agent"].analyze(moves=["3", "3"]).moves, names["position"].columns
    by_onnx = [names["policy"][columns[move.move]] for move in moves]
    assert by_onnx == pytest.approx([move.prior for move in moves], abs=1e-5)
    assert logged[-1]["exploitability"] == sparring.exploit("runs/kuhn").exploitability
