"""One variant with one seed: a run, the budget that it has spent, and its milestones' models."""

import contextlib
import signal
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import grpc

from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import RunFolder, find_model
from sparring.runs.model_file import StoredModel, read_model
from sparring.runtime.progress import ProgressCallback
from sparring.storage.files import read_json, write_json, write_whole
from sparring.training.launcher.train import LiveRun, TrainConfig, run_training
from sparring.v1.learner_pb2 import SaveCheckpointRequest
from sparring.v1.learner_pb2_grpc import LearnerServiceStub

NOTE_SECONDS, SAVE_SECONDS, DYING_SECONDS = 1, 600, 10
SPENT = "spent.json"


class Trial:
    def __init__(
        self, name: str, config: TrainConfig, folder: Path, unit: str, marks: Sequence[float]
    ) -> None:
        """`marks` is the budget spent at each milestone, in that unit."""
        self.name = name
        self.config = config
        self.folder = folder
        self._unit = unit
        self._marks = marks
        self._spent = 0.0
        self._samples = 0  # the most samples that its learner ever had
        self._reading: float | None = None  # of the budget's clock, at the last observation
        self._next_note = 0.0

    def is_trained(self) -> bool:
        return self._path(len(self._marks) - 1).exists()

    def ended_early(self) -> bool:
        """Whether it did all its iterations before it had spent the budget."""
        return bool(read_json(self.folder / SPENT, "spent")["spent"] < self._marks[-1])

    def models(self) -> list[StoredModel]:
        return [read_model(self._path(milestone)) for milestone in range(len(self._marks))]

    def train(self, on_progress: ProgressCallback) -> None:
        """From where it was stopped. A signal to stop saves the run, and is then passed on."""
        self.folder.mkdir(parents=True, exist_ok=True)
        note = self.folder / SPENT
        if note.exists():
            record = read_json(note, "spent", "samples")
            self._spent, self._samples = record["spent"], record["samples"]

        def until(seen: LiveRun) -> bool:
            self._charge(seen)
            self._keep_due_model(seen.learner)
            on_progress(min(self._spent / self._marks[-1], 1))
            return self._reading is not None and self._spent >= self._marks[-1]

        self._wait_until_free()
        ended = run_training(replace(self.config, until=until))
        self._note()
        if ended.stop_signal:
            signal.raise_signal(ended.stop_signal)
            raise KeyboardInterrupt
        # A run that does all its iterations early has its last model at the later milestones too.
        last = find_model(str(ended.folder.path)).encode()
        for milestone in self._missing():
            write_whole(self._path(milestone), last)

    def _wait_until_free(self) -> None:
        """The learner of an experiment that was killed takes a moment to die."""
        assert self.config.run
        deadline = time.monotonic() + DYING_SECONDS
        while RunFolder(self.config.run).is_held() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _charge(self, seen: LiveRun) -> None:
        """The clock runs only once the run has new samples, so that neither a start nor redoing
        what a crash undid is charged."""
        samples, now = seen.status.samples, time.monotonic()
        reading = seen.cpu_seconds if self._unit == "cpu_minutes" else now
        if samples < self._samples or seen.status.state == "starting":
            self._reading = None
        elif self._reading is not None or samples > self._samples:
            minutes = 0 if self._reading is None else (reading - self._reading) / 60
            self._spent = samples if self._unit == "samples" else self._spent + minutes
            self._reading, self._samples = reading, samples
        if now >= self._next_note:
            self._next_note = now + NOTE_SECONDS
            self._note()

    def _keep_due_model(self, learner: grpc.Channel) -> None:
        """The last milestone's is taken after the run has stopped, and made any final fit."""
        due = [n for n in self._missing()[:-1] if self._spent >= self._marks[n]]
        if due and self._reading is not None:
            with contextlib.suppress(grpc.RpcError):  # a learner that restarts is asked again
                saved = LearnerServiceStub(learner).SaveCheckpoint(
                    SaveCheckpointRequest(), timeout=SAVE_SECONDS
                )
                model = Path(saved.checkpoint.path, MODEL).read_bytes()
                for milestone in due:
                    write_whole(self._path(milestone), model)

    def _note(self) -> None:
        write_json(self.folder / SPENT, {"spent": self._spent, "samples": self._samples})

    def _missing(self) -> list[int]:
        return [n for n in range(len(self._marks)) if not self._path(n).exists()]

    def _path(self, milestone: int) -> Path:
        return self.folder / f"{milestone + 1}.safetensors"
