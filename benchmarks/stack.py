"""A real `sparring train`, watched from outside."""

import contextlib
import functools
import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

from benchmarks.table import Row
from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import RunFolder
from sparring.runtime.rpc.channel import open_channel
from sparring.v1 import learner_pb2 as pb
from sparring.v1.learner_pb2_grpc import LearnerServiceStub

SPARRING = [sys.executable, "-m", "sparring_cli"]
MEMORY_TARGET = 3e9


def set_flags(*changes: str) -> list[str]:
    return [f"--set={change}" for change in changes]


def sparring_json(*words: object) -> Any:
    return json.loads(subprocess.check_output([*SPARRING, *map(str, words), "--json"]))


class ServiceStack:
    def __init__(self, preset: str, run: Path, *flags: object, cores: Sequence[int] = ()) -> None:
        """It is held to the `cores`, if any are given."""
        command = [*SPARRING, "train", preset, "--run", str(run), "--port", "0", *map(str, flags)]
        if cores:
            command = ["taskset", "-c", ",".join(map(str, cores)), *command]
        self._address = RunFolder(run).learner_address
        self.launcher = psutil.Popen(command, stdout=subprocess.DEVNULL)
        self.peak_memory = 0
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self.launcher.terminate()
        self.launcher.wait()

    def wait(self) -> None:
        if self.launcher.wait():
            sys.exit("training failed")

    def status(self) -> pb.LearnerServiceGetStatusResponse:
        reply: pb.LearnerServiceGetStatusResponse = self.learner.GetStatus(
            pb.LearnerServiceGetStatusRequest(), timeout=60, wait_for_ready=True
        )
        return reply

    def wait_until_training(self, replicas: int = 1) -> None:
        status = self.status()
        while status.replicas < replicas or not status.metrics:
            time.sleep(1)
            status = self.status()

    def save(self) -> None:
        self.learner.SaveCheckpoint(pb.SaveCheckpointRequest())

    @functools.cached_property
    def learner(self) -> LearnerServiceStub:
        while not self._address.exists() and self.launcher.poll() is None:
            time.sleep(0.5)
        return LearnerServiceStub(open_channel(self._address.read_text()))

    def processes(self) -> list[psutil.Process]:
        return [self.launcher, *self.launcher.children(recursive=True)]

    def selfplay_cpu_seconds(self) -> float:
        """Of selfplay, inference and Redis, and of their children."""
        names = ("selfplay", "inference", "-server")
        named = (p for p in self.launcher.children() if any(n in title(p) for n in names))
        return float(sum(sum(process.cpu_times()[:4]) for process in named))

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        processes = self.processes()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        try:
            yield
        finally:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

    def memory_row(self) -> Row:
        figure, met = f"{self.peak_memory / 1e9:.2f} GB", self.peak_memory < MEMORY_TARGET
        return Row("Peak resident memory, all processes summed", figure, "", "under 3 GB", met)

    def _watch_memory(self) -> None:
        while self.launcher.is_running():
            with contextlib.suppress(psutil.NoSuchProcess):
                total = sum(process.memory_info().rss for process in self.processes())
                self.peak_memory = max(self.peak_memory, total)
            time.sleep(1)


def trained(preset: str, run: Path, marks: Sequence[int]) -> dict[int, Path]:
    """Its model after so many minutes. Each mark resumes the run, and pays for another start-up."""
    models = {}
    for done, minutes in zip((0, *marks), marks, strict=False):
        with ServiceStack(preset, run, "--minutes", minutes - done) as stack:
            stack.wait()
        newest = RunFolder(run).checkpoints.paths()[-1] / MODEL
        models[minutes] = Path(shutil.copy(newest, f"{run}-{minutes}.safetensors"))
    return models


def title(process: psutil.Process) -> str:
    words = process.cmdline()
    return words[words.index("serve") + 1] if "serve" in words else Path(words[0].split()[0]).name
