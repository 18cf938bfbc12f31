"""A real `sparring train`, and its children."""

import contextlib
import os
import re
import signal

import psutil

from sparring.runs.status import find_status
from sparring.runtime.processes import die_with_parent
from sparring.runtime.rpc.channel import open_channel
from sparring.v1.learner_pb2 import PauseRequest, ResumeRequest
from sparring.v1.learner_pb2_grpc import LearnerServiceStub
from tests.builders import TINY_RUN
from tests.processes import SPARRING, eventually, set_flags


class Launcher:
    def __init__(self, run, *changes, preset="xiangqi", flags=()):
        self.run, self.log = run, run.with_suffix(".log")
        changes = [*(TINY_RUN if preset == "xiangqi" else []), *changes]
        self.words = ["train", preset, "--run", str(run), "--port", "0", *map(str, flags)]
        command = die_with_parent.dying_with_parent([*SPARRING, *self.words, *set_flags(changes)])
        with self.log.open("w") as log:
            self.process = psutil.Popen(command, stdout=log, stderr=log, start_new_session=True)
        self.ports = dict(
            eventually(lambda: re.findall(r"(\w+) 127.0.0.1:(\d+)", self.log.read_text()))
        )
        self.page = eventually(lambda: re.search(r"https?://\S+", self.log.read_text()))[0]
        self.advances()

    def status(self):
        assert self.process.poll() is None, self.log.read_text()
        return find_status(str(self.run))

    def advances(self):
        before = eventually(
            lambda: (now := self.status()).state not in ("starting", "unreachable") and now
        )
        eventually(
            lambda: (
                (now := self.status()).samples > before.samples + 200
                and now.version > before.version + 1
                and now.replicas
            )
        )

    def pause(self):
        """A run that trains while no test needs it to takes the cores from the other tests."""
        self._learner().Pause(PauseRequest())

    @contextlib.contextmanager
    def resumed(self):
        self._learner().Resume(ResumeRequest())
        self.advances()
        yield self
        if self.process.poll() is None:
            self.pause()

    def _learner(self):
        return LearnerServiceStub(open_channel(f"127.0.0.1:{self.ports['learner']}"))

    def children(self, name):
        found = []
        for child in self.process.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [child] if re.search(name, " ".join(child.cmdline())) else []
        return found

    def child(self, name):
        return next(iter(self.children(name)), None)

    def interrupt(self):
        children = self.process.children(recursive=True)
        os.killpg(self.process.pid, signal.SIGINT)
        assert self.process.wait(120) == 0
        assert "Traceback" not in self.log.read_text()
        assert not any(map(is_alive, children))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.communicate()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
