"""However `sparring train` ends, it says whether its work is saved."""

import contextlib
import os
import pty
import re
import shlex
import signal
import subprocess

import psutil
import pytest

from sparring.errors import AccessError
from sparring.runs.folder import RunFolder
from sparring.runs.status import find_status
from sparring.runtime.bus.client import Client
from sparring.runtime.processes.die_with_parent import dying_with_parent
from tests.builders import TINY_RUN
from tests.commands import command_json
from tests.launcher import Launcher
from tests.processes import SPARRING, eventually, set_flags

QUICK_KUHN = ["traversal.traversals=100", "training.advantage_steps=2", "training.iterations=0"]


def check_only_its_owner_can_add_a_replica(launcher):
    with pytest.raises(AccessError):
        Client(f"redis://127.0.0.1:{launcher.ports['redis']}").call("PING")
    assert (launcher.run / "redis/password").stat().st_mode & 0o777 == 0o600
    printed = re.search("add a replica with: (.*)", launcher.log.read_text())[1]
    variable, _, *words = shlex.split(printed)
    before = set(launcher.status().replica_addresses)
    with subprocess.Popen(dying_with_parent(["env", variable, *SPARRING, *words])) as replica:
        try:
            eventually(lambda: set(launcher.status().replica_addresses) - before)
        finally:
            replica.terminate()


def test_a_long_final_fit_follows_a_checkpoint_and_a_kill_in_it_is_a_failure(tmp_path):
    run, endless = tmp_path / "run", "training.final_policy_steps=1000000"
    with Launcher(run, *QUICK_KUHN, endless, preset="kuhn") as launcher:
        assert "play it" not in launcher.log.read_text()
        check_only_its_owner_can_add_a_replica(launcher)
        seen = launcher.status().samples
        launcher.process.terminate()
        fitting = eventually(lambda: (now := launcher.status()).metrics.get("final_fit") and now)
        eventually(lambda: re.search(r"final fit \d+%", launcher.log.read_text()))
        launcher.child("serve learner").kill()
        assert launcher.process.wait(60) == 1
    saved = find_status(str(run))
    assert (fitting.state, saved.state) == ("stopping", "stopped")
    assert seen <= fitting.samples == saved.samples
    assert "killed by signal 9" in launcher.log.read_text()
    assert f"holds version {saved.version}" in launcher.log.read_text()

    assert not (run / "redis/password").exists()

    flags = ["--run", run, "--port", 0, "--selfplay", 0, "--samples", 1]
    ended = command_json("train", "kuhn", *flags, "--set", "training.final_policy_steps=60")
    folder = RunFolder(run)
    assert folder.checkpoints.verified_newest()[1].trainer["polished"]
    assert ended["rating"]["version"] == ended["version"]
    assert folder.stored()[1].services.replicas == "auto"


def test_a_run_says_stopping_and_then_stopped_and_outlives_the_reader_of_its_output(tmp_path):
    flags = ["--run", str(tmp_path), "--port", "0", "--samples", "1500", *set_flags(TINY_RUN)]
    command, states = dying_with_parent([*SPARRING, "train", "xiangqi", *flags]), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as launcher:
        launcher.stdout.readline()
        launcher.stdout.close()

        def has_ended():
            states.append(find_status(str(tmp_path)).state)
            return launcher.poll() is not None

        eventually(has_ended, 300)
    assert launcher.returncode == 0
    assert set(states[states.index("stopping") :]) == {"stopping", "stopped"}
    assert "stopping" not in states[states.index("stopped") :]
    status = find_status(str(tmp_path))
    assert (status.samples >= 1500, status.rating.version) == (True, status.version)
    assert status.rating.best_version > 1  # never the untrained network


def test_closing_the_terminal_saves_and_is_no_failure(tmp_path):
    terminal, inside = pty.openpty()
    flags = ["--run", str(tmp_path), "--port", "0", *set_flags(QUICK_KUHN)]
    command = dying_with_parent([*SPARRING, "train", "kuhn", *flags])
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
    bare = os.environ | {"TERM": "xterm", "PATH": str(tmp_path)}  # so with the embedded Redis
    with subprocess.Popen(command, **streams, env=bare) as launcher:
        os.close(inside)
        while b"iterations" not in os.read(terminal, 2**16):
            pass
        seen = find_status(str(tmp_path)).samples
        os.close(terminal)
        launcher.send_signal(signal.SIGHUP)
        assert launcher.wait(120) == 0
    assert find_status(str(tmp_path)).samples >= seen > 0


def test_a_learner_that_is_killed_at_every_start_is_given_up(tmp_path):
    command = dying_with_parent([*SPARRING, "train", "kuhn", "--run", str(tmp_path), "--port", "0"])
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as launcher:
        killed = set()

        def kill_learner():
            for child in launcher.children():
                if child.status() != psutil.STATUS_ZOMBIE and "learner" in child.cmdline():
                    child.kill()
                    killed.add(child.pid)

        def has_ended():
            with contextlib.suppress(psutil.NoSuchProcess):
                kill_learner()
            return launcher.poll() is not None or len(killed) > 3

        eventually(has_ended)
        assert (len(killed), launcher.wait(60)) == (3, 1)
        assert b"when memory runs out" in launcher.stderr.read()
