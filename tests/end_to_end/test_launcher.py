"""`sparring train` under Ctrl-C and `kill -9`, and its services under grpcurl."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sparring.bus.client import Client, RunKeys
from sparring.bus.experience import ExperienceStream
from sparring.runs.folder import RunFolder
from sparring.v1.streams_pb2 import Chunk
from tests.builders import TINY_HOLDEM
from tests.launcher import Launcher, is_alive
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


def test_kill_9_of_any_process_loses_no_accepted_game(tmp_path):
    run, accepted = tmp_path / "run", {}
    # With no checkpoints along the way nothing is trimmed, so the stream is an outside record.
    rare = ["checkpoints.every_versions=1000000", "checkpoints.max_untrimmed_mb=10000"]
    with Launcher(run, *rare, "training.samples_per_insert=1") as launcher:
        redis = Client(f"redis://127.0.0.1:{launcher.ports['redis']}")
        stream = ExperienceStream(RunKeys(redis, launcher.status().run_id))

        def note_accepted():
            for entry in stream.read("0-0", count=10**6, block_ms=0):
                chunk = Chunk.FromString(entry.data)
                accepted[chunk.producer, chunk.sequence] = chunk.samples

        names = ("learner", "inference", "selfplay", "evaluator")
        for name in [*(f"serve {name}" for name in names), "(redis|valkey)-server"]:
            note_accepted()
            victim = launcher.child(name)
            victim.kill()
            eventually(lambda name=name, old=victim: launcher.child(name) not in (None, old))
            launcher.advances()
        replica = launcher.child("serve selfplay")
        replica.terminate()
        eventually(lambda: not is_alive(replica))
        note_accepted()
        launcher.interrupt()
    progress = RunFolder(run).checkpoints.verified_newest()[1].progress
    assert (progress.chunks, progress.samples) == (len(accepted), sum(accepted.values()))
    assert progress.refused.keys() <= {"a repeat"}
    assert launcher.log.read_text().count("restarting it") == 5


@pytest.mark.parametrize(
    ("page", "preset", "changes"), [("grpc", "xiangqi", []), ("poker", "holdem", TINY_HOLDEM)]
)
def test_grpcurl_lists_describes_and_runs_every_example_in_the_manual(
    tmp_path, page, preset, changes
):
    grpcurl = program("grpcurl")
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text().replace("\\\n", "")
    examples = re.findall(r"^grpcurl (-.*)(?<!StartSweep)$", text, re.MULTILINE)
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
