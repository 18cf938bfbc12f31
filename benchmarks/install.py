"""Installs from a wheel and from git, each into a new environment, and uses it as a stranger."""

import contextlib
import json
import os
import pwd
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.table import Row

CHECKOUT = Path(__file__).parents[1]
PYTHON = os.environ.get("PYTHON", sys.executable)  # it must be one that the stranger may run
PROGRESS_SECONDS, HELP_SECONDS = 15, 0.5


class Stranger:
    """Has an empty home and no variable of ours. Under root, it is the user `nobody`."""

    def __init__(self, home: Path, package: str) -> None:
        subprocess.run([PYTHON, "-m", "venv", home / "venv"], check=True)
        pins = ["--constraint", str(CHECKOUT / "constraints.txt")]
        subprocess.run([home / "venv/bin/pip", "install", "--quiet", *pins, package], check=True)
        variables = {"HOME": str(home), "PATH": f"{home}/venv/bin"}
        self._how: dict[str, Any] = {"cwd": home, "env": variables, "text": True}
        if not os.geteuid():
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def run(self, line: str) -> str:
        return str(subprocess.check_output(["sparring", *line.split()], **self._how))

    @contextlib.contextmanager
    def until(self, line: str, pattern: str) -> Iterator[str]:
        """Runs the command until its output matches, and for the block."""
        words = ["sparring", *line.split()]
        with subprocess.Popen(words, stdout=subprocess.PIPE, **self._how) as process:
            assert process.stdout
            try:
                found = next(filter(None, (re.search(pattern, said) for said in process.stdout)))
                yield found[0]
            finally:
                process.terminate()
                process.communicate()


def use(stranger: Stranger, source: str) -> Iterator[Row]:
    began = time.monotonic()
    xiangqi = json.loads(stranger.run("train xiangqi --samples 60000 --port 0 --json"))
    kuhn = json.loads(stranger.run("train kuhn --port 0 --json"))
    with stranger.until("ui --port 0", r"http://[\d.:]+") as url:
        page = urllib.request.urlopen(url).read()
        script = urllib.request.urlopen(f"{url}/app.js").read()
    exploitability = kuhn["rating"]["exploitation"]["exploitability"]
    figure = f"xiangqi {xiangqi['samples']:,} samples; kuhn {exploitability:.4f} exploitable"
    works = bool(xiangqi["metrics"] and script) and b"Sparring" in page
    spent = f"{time.monotonic() - began:.0f} s with compiling"
    yield Row(f"From {source}: train, train, ui", figure, spent, "works", works)

    for what, flag in (("a new run", "--run runs/new"), ("a resumed run", "")):
        began, known = time.monotonic(), 0 if flag else xiangqi["samples"]
        more = rf"samples (?!{known:,}\b)[1-9]"
        with stranger.until(f"train xiangqi --port 0 {flag}", more):
            seconds = time.monotonic() - began
        met = seconds <= PROGRESS_SECONDS
        yield Row(f"From {source}: progress of {what}", f"{seconds:.1f} s", "", "15 s", met)

    began = time.monotonic()
    stranger.run("--help")
    seconds = time.monotonic() - began
    yield Row(f"From {source}: --help", f"{seconds:.2f} s", "", "0.5 s", seconds <= HELP_SECONDS)


def rows(run: Path) -> Iterator[Row]:
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir"]
    subprocess.run([*build, run, CHECKOUT], check=True)
    packages = {"a wheel": str(next(run.glob("*.whl"))), "git": f"git+{CHECKOUT.as_uri()}"}
    for source, package in packages.items():
        with tempfile.TemporaryDirectory() as home:
            yield from use(Stranger(Path(home), package), source)
