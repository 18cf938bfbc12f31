"""The manual's example of a game from another package, installed for real."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pyspiel
import pytest

from sparring.errors import InputError
from sparring.games.registry import load_game
from sparring.openspiel.trial import check_rules
from tests.commands import command
from tests.processes import sparring_json

EXAMPLE = Path(__file__).parents[2] / "examples/domineering"


def test_an_installed_game_is_trained_and_measured_with_no_change_here(tmp_path, monkeypatch):
    words = ["train", EXAMPLE / "domineering.toml", "--run", run := tmp_path / "run", "--port", 0]
    assert "install the package that adds it" in command(*words, status=2).stderr
    flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, tmp_path, EXAMPLE], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    status = sparring_json(*words, "--samples", 8000, "--set", "evaluation.share=0")
    assert (status["game"], status["refused"]) == ("domineering", {})
    result = sparring_json("match", run, "random", "--games", 600, "--simulations", 1)
    assert result["score_interval"][0] > 0.55  # the policy alone


@pytest.mark.parametrize(
    ("modules", "name", "cause"),
    [
        (["absent_module"], "noughts", "cannot be imported: ModuleNotFoundError"),
        (["json"], "noughts", "registers no such game"),
        (["json", "csv"], "noughts", "csv and json each add"),
        (["json"], "nougts", "did you mean noughts"),
    ],
)
def test_a_faulty_entry_point_is_named(modules, name, cause, tmp_path, monkeypatch):
    for module in modules:
        (about := tmp_path / f"{module}-1.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (about / "entry_points.txt").write_text(f"[sparring.games]\nnoughts = {module}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=cause):
        load_game(name)
    assert load_game("nim").name == "nim"


@pytest.mark.parametrize(
    ("method", "mistake", "cause"),
    [
        ("returns", lambda _: [1.0, 1.0], "do not sum to 0"),
        ("_legal_actions", lambda *_: [], "no legal action"),
        ("_legal_actions", lambda *_: [25], "from 0 to 24"),
        ("_apply_action", lambda *_: 1 / 0, r"actions \[\d+\].*ZeroDivision.*test_added_game.py"),
    ],
)
def test_a_mistake_in_the_rules_is_named_when_they_are_loaded(method, mistake, cause, monkeypatch):
    monkeypatch.setattr(pyspiel, "register_game", lambda *_: None)
    module = runpy.run_path(str(EXAMPLE / "domineering.py"))
    check_rules(game := module["Domineering"]())
    setattr(module["Board"], method, mistake)
    with pytest.raises(InputError, match=cause):
        check_rules(game)
