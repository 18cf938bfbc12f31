"""Follows verl jobs as they write, write again and delete their steps."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.checkpoints.verl_output import (
    is_merge_outdated,
    last_saved_step,
    merged_folder,
    step_folders,
)
from sparring.llm.digests import digest
from sparring.llm.settings import VllmSettings
from sparring.sweep.training_job import OutdatedMergeError, TrainingJob

LOOK_SECONDS = 2.0  # between two looks at a job's folder
OUTDATED = "outdated"  # in place of a revision
UNCONFIRMED = 6  # times as long a wait, for a step that verl has not yet called saved


@dataclasses.dataclass
class _WatchedStep:
    job: TrainingJob
    number: int
    folder: Path
    had_weights: bool = False
    files: str = ""  # their revision at the last look
    since: float = 0  # when that changed
    taken: str = ""  # the revision of the checkpoint that was last taken


class Watcher:
    """A checkpoint is whole once it is valid and none of its files has changed for a while."""

    def __init__(
        self, jobs: list[TrainingJob], settings: VllmSettings, settle_seconds: float
    ) -> None:
        self.jobs = jobs
        self.waiting: dict[str, str] = {}  # why, of steps that are not changing
        self.last_change = time.monotonic()
        self.look_seconds = min(LOOK_SECONDS, settle_seconds / 2)
        self._settings = settings
        self._settle_seconds = settle_seconds
        self._steps: dict[str, _WatchedStep] = {}  # all that were ever seen
        self._lost: list[Checkpoint] = []
        self._outdated: list[Checkpoint] = []

    @contextlib.contextmanager
    def noticing(self) -> Iterator[None]:
        """From a thread, since a step may come and go while another is evaluated."""
        stop = threading.Event()

        def keep_noticing() -> None:
            while self.jobs and not stop.wait(self.look_seconds):
                self._notice()

        self._notice()
        thread = threading.Thread(target=keep_noticing)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def whole(self) -> list[Checkpoint]:
        """Those that have not been taken as they now are, in the order of training."""
        self._notice()
        found = []
        steps = list(self._steps.values())  # a copy, as the other thread adds to them
        for step in sorted(steps, key=lambda step: (self.jobs.index(step.job), step.number)):
            with contextlib.suppress(OSError):  # the job is renaming or deleting its files
                if not self._is_still(step):
                    continue
                if checkpoint := self._untaken(step):
                    found.append(checkpoint)
        return found

    def take(self, checkpoint: Checkpoint) -> None:
        self._steps[checkpoint.name].taken = checkpoint.revision
        self.waiting.pop(checkpoint.name, None)

    def job_of(self, name: str) -> TrainingJob | None:
        step = self._steps.get(name)
        return step.job if step else None

    def take_lost(self) -> list[Checkpoint]:
        """Those whose weights were deleted before they were taken. Each is given once."""
        lost, self._lost = self._lost, []
        return lost

    def take_outdated(self) -> list[Checkpoint]:
        """Those that were saved again and wait for a new merge. Each is given once."""
        outdated, self._outdated = self._outdated, []
        return outdated

    def _notice(self) -> None:
        for job in self.jobs:
            with contextlib.suppress(OSError):
                for number, folder in step_folders(job.path).items():
                    step = self._steps.setdefault(
                        job.name_of(number), _WatchedStep(job, number, folder)
                    )
                    if not step.had_weights and not step.taken and merged_folder(folder):
                        step.had_weights = True

    def _is_still(self, step: _WatchedStep) -> bool:
        """By our own clock, since a file server's may differ."""
        if (files := _revision(step.folder)) != step.files:
            step.files, step.since = files, time.monotonic()
        saved = last_saved_step(step.job.path)
        patience = self._settle_seconds * (UNCONFIRMED if saved and saved < step.number else 1)
        is_still = time.monotonic() - step.since >= patience
        if not is_still:
            self.last_change = time.monotonic()
        return is_still

    def _untaken(self, step: _WatchedStep) -> Checkpoint | None:
        name = step.job.name_of(step.number)
        if not (merged := merged_folder(step.folder)):
            if step.taken == OUTDATED:
                return None
            if step.taken:  # its scores outlive its files
                self.waiting.pop(name, None)
                return None
            if step.had_weights:
                self._lose(name, step)
                return None
            if not step.folder.exists():
                self.waiting[name] = f"{name}: {step.folder} was deleted before it had weights"
                return None
        revision = _revision(merged or step.folder)
        if revision == step.taken and not is_merge_outdated(step.folder, merged or step.folder):
            return None
        try:
            checkpoint = step.job.checkpoint(name, step.number, self._settings)
        except InputError as error:
            self.waiting[name] = str(error)
            if isinstance(error, OutdatedMergeError) and step.taken != OUTDATED:
                step.taken = OUTDATED
                self._outdated.append(Checkpoint(name, step.folder, known_step=step.number))
            return None
        return dataclasses.replace(checkpoint, revision=revision)

    def _lose(self, name: str, step: _WatchedStep) -> None:
        lost = Checkpoint(name, step.folder, known_step=step.number, revision="deleted")
        self._lost.append(lost)
        self.take(lost)


def _revision(folder: Path) -> str:
    """Changes whenever a file in it is written, even by a copy that keeps sizes and dates."""
    files = []
    for path in sorted(folder.rglob("*")):
        status = path.stat() if path.exists() else path.lstat()  # a link may lead nowhere
        files.append([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    return digest(files)
