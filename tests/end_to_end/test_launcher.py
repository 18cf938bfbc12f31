"""`sparring train` under Ctrl-C and `kill -9`."""

import re
import subprocess
import sys

import psutil
import pytest

from tests.commands import command, command_json
from tests.launcher import Launcher, is_alive
from tests.processes import eventually


def test_ctrl_c_saves_and_the_same_command_resumes_even_after_kill_9_of_the_launcher(tmp_path):
    run = tmp_path / "run"
    with Launcher(run) as first:
        assert "trained by another process" in command(*first.words, status=2).stderr
        seen = first.status().samples
        first.interrupt()
    saved = command_json("status", run)
    drained = re.search(r"drained after (\d+)", (run / "logs/selfplay-1.log").read_text())
    assert saved["state"] == "stopped"
    assert seen <= saved["samples"] == int(drained[1])

    with Launcher(run) as second:
        assert f"with {saved['samples']} samples" in (run / "logs/learner.log").read_text()
        seen, children = second.status().samples, second.process.children(recursive=True)
        assert seen > saved["samples"]
    assert len(children) >= 5
    eventually(lambda: not any(map(is_alive, children)))

    with Launcher(run, "services.replicas=1") as third:
        eventually(lambda: third.status().samples > seen)
        assert third.status().lost_samples == 0


@pytest.mark.parametrize("way", ["become", "watch_over"])
def test_a_program_dies_with_its_parent(way):
    if way == "become" and not psutil.LINUX:
        pytest.skip("only Linux has a parent-death signal")
    sleeper = [sys.executable, "-uc", "import os, time; print(os.getpid()); time.sleep(300)"]
    imports = f"import os; from sparring.runtime.processes.die_with_parent import {way}"
    middle = f"{imports}; {way}(os.getppid(), {sleeper})"
    outer = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {middle!r}])"
    with subprocess.Popen([sys.executable, "-c", outer], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    assert eventually(lambda: not is_alive(child), 30)
