"""`sparring train` under Ctrl-C and `kill -9`, and its services under grpcurl."""

import json
import re
import shlex
import subprocess
import sys

import psutil
import pytest

from tests.builders import TINY_HOLDEM
from tests.launcher import Launcher, is_alive
from tests.manual import grpcurl_examples
from tests.processes import eventually, program, sparring, sparring_json


def test_ctrl_c_saves_and_the_same_command_resumes_even_after_kill_9_of_the_launcher(tmp_path):
    run = tmp_path / "run"
    with Launcher(run) as first:
        assert "trained by another process" in sparring(*first.words, status=2).stderr
        seen = first.status().samples
        first.interrupt()
    saved = sparring_json("status", run)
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


@pytest.mark.parametrize(
    ("page", "preset", "changes"), [("grpc", "xiangqi", []), ("poker", "holdem", TINY_HOLDEM)]
)
def test_grpcurl_lists_describes_and_runs_every_example_in_the_manual(
    tmp_path, page, preset, changes
):
    grpcurl = program("grpcurl")
    examples = [line for line in grpcurl_examples(page) if "StartSweep" not in line]
    with Launcher(tmp_path / "run", *changes, preset=preset) as launcher:
        ports = launcher.ports | {"selfplay": launcher.status().replica_addresses[0].split(":")[1]}

        def call(line):
            return subprocess.check_output([grpcurl, *shlex.split(line)], text=True, timeout=120)

        for number, name in enumerate(["inference", "learner", "evaluator", "selfplay"], 50051):
            target = f"-plaintext 127.0.0.1:{ports[name]}"
            service = f"sparring.v1.{name.title()}Service"
            assert service in call(f"{target} list")
            assert "rpc Get" in call(f"{target} describe {service}")
            assert json.loads(call(f"{target} grpc.health.v1.Health/Check"))["status"] == "SERVING"
            examples = [line.replace(f":{number} ", f":{ports[name]} ") for line in examples]
        assert len(examples) >= 3
        assert all(call(line) for line in examples)


@pytest.mark.parametrize("way", ["become", "watch_over"])
def test_a_tethered_program_dies_with_its_parent(way):
    if way == "become" and not psutil.LINUX:
        pytest.skip("only Linux has a parent-death signal")
    sleeper = [sys.executable, "-uc", "import os, time; print(os.getpid()); time.sleep(300)"]
    middle = f"import os; from sparring import tether; tether.{way}(os.getppid(), {sleeper})"
    outer = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {middle!r}])"
    with subprocess.Popen([sys.executable, "-c", outer], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    assert eventually(lambda: not is_alive(child), 30)
