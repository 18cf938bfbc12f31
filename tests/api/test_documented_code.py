"""The tutorial and the API's page, run as they are written but for less time."""

import os
import re
import shlex
import subprocess

import pytest

from tests.builders import TINY
from tests.known import unpacked
from tests.manual import DOCS
from tests.processes import SPARRING

SHORTER = {
    "--minutes 5": "--samples 1000 --port 0",
    "--games 100": "--games 2 --simulations 2",
    "games=100": "games=2",
    "minutes=1,": "samples=1,",
}


def follow(page):
    """Runs its Python in one namespace, which is returned, and its commands in a shell."""
    text, names = (DOCS / page).read_text(), {}
    for written, shorter in SHORTER.items():
        text = text.replace(written, shorter)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            script = f'sparring() {{ {shlex.join(SPARRING)} "$@"; }}\n{code}'
            small = os.environ | {"SPARRING_SET": " ".join(TINY)}
            subprocess.run(["bash", "-ec", script], env=small, check=True)
    return names


def test_the_tutorial_gives_the_figures_that_it_promises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = follow("tutorial.md")
    assert names["before"].exploitability == pytest.approx(0.458, abs=0.001)
    assert names["after"].exploitability < 0.02
    assert names["reply"].visits > 0


def test_the_examples_of_the_api_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("xiangqi", "holdem"):
        unpacked(name, tmp_path / "runs")
    found = follow("python.md")["found"]
    assert str(found.actions).replace("'", '"') in (DOCS / "python.md").read_text()
