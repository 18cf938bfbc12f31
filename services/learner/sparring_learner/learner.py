"""Ingest, train, publish, checkpoint. One thread does it all, so a checkpoint is consistent."""

import contextlib
import logging
import time
from pathlib import Path

from sparring.bus.client import RunKeys
from sparring.bus.experience import ExperienceStream, Ledger
from sparring.bus.weights import WeightStream
from sparring.bus.work import WorkStream
from sparring.errors import UnavailableError
from sparring.runs.checkpoints import MODEL, Manifest
from sparring.runs.files import append_line
from sparring.runs.folder import Run, RunFolder
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.progress import Progress
from sparring.v1.streams_pb2 import WorkUnit
from sparring_learner.intake import take_in

READ_WAIT_MS = 100
READ_CHUNKS = 16
LOG_SECONDS = 5

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, folder: RunFolder, run: Run, keys: RunKeys) -> None:
        self._folder = folder
        self._run = run
        self._experience = ExperienceStream(keys)
        self._weights = WeightStream(keys)
        self._work = WorkStream(keys)
        self._saved: Manifest | None = None
        self._joined = False
        self._current = 0  # the first version to carry the trainer's present weights
        self._replay_end = 0  # what the stream held when this process joined it
        self._unsaved_bytes = 0
        self._next_log = 0.0
        self.progress = Progress()
        self.version, self._announced_samples = folder.announced()

        settings, store = run.settings, folder.checkpoints
        newest = store.verified_newest()
        start = read_model(newest[0] / MODEL) if newest else run.start
        self.trainer = settings.build_algorithm().trainer(
            start.weights if start else None, settings.services.device, settings.seed
        )
        if newest:
            path, self._saved = newest
            self.trainer.restore(*store.trainer_state(path, self._saved))
            self.progress = self._saved.progress.model_copy(deep=True)
            self.version = max(self.version, self._saved.version)
            log.info("resumed from %s with %d samples", path, self.progress.samples)

    @property
    def saved_version(self) -> int:
        return self._saved.version if self._saved else 0

    def keep_in_touch(self, last_seen: Ledger) -> None:
        """Join the stream, or join it again if Redis has forgotten it or missed a version."""
        idle = self._work.is_empty()  # before the ledger: a lane hands in, then strikes out
        if self._joined and (ledger := self._experience.ledger()).epoch == self.progress.epoch:
            if idle and ledger.written == self.progress.position:
                self._issue_work()  # whatever is still open was refused, or never issued
            return
        epoch = self._experience.open()
        self.version = max([self.version, *self._weights.versions()])
        if epoch != self.progress.epoch:
            self._note_loss(last_seen)
            self.progress.epoch, self.progress.cursor, self.progress.position = epoch, "0-0", 0
            self._replay_end = 0
        if not self._current:
            self._current, self._replay_end = self.version + 1, self._experience.ledger().written
        self._experience.mark_read(self.progress.position)
        self._publish(checkpoint=not self._saved or self._saved.progress.epoch != epoch)

    def work(self) -> None:
        if self.trainer.wants_experience():
            # With a rate limit, one chunk at a time keeps the trainer within its band.
            busy = self.trainer.can_train()
            self._read(READ_CHUNKS if busy else 1, 0 if busy else READ_WAIT_MS)
        limits = self._run.settings.checkpoints
        # Redis holds what came after the checkpoint before last: two such spans.
        full = 2 * self._unsaved_bytes > limits.max_untrimmed_mb * 2**20
        if self.trainer.can_train() and (metrics := self.trainer.train()):
            self.progress.metrics = dict(metrics)
            since = self.version + 1 - self.saved_version
            self._current = self.version + 1
            due = since >= limits.every_versions or self.trainer.is_finished()
            self._publish(checkpoint=full or due)
        elif full and not self.trainer.open_work():  # a new version would void units under way
            self._publish(checkpoint=True)

    def save(self) -> tuple[Path, Manifest]:
        with contextlib.suppress(UnavailableError):  # it is on disk before Redis is told
            self._publish(checkpoint=True)
        assert self._saved
        return self._folder.checkpoints.paths()[-1], self._saved

    def finish(self) -> None:
        """Take in what is waiting, so that the last checkpoint needs nothing from Redis.

        In lockstep a replay has to train as it reads, so what is left waits for the next start.
        """
        with contextlib.suppress(UnavailableError):
            ledger = self._experience.ledger()
            joined = self._current and ledger.epoch == self.progress.epoch
            earliest = self._replay_end if self.trainer.lockstep else 0
            while joined and earliest <= self.progress.position < ledger.written:
                if not self._read(READ_CHUNKS, block_ms=0):
                    break
        self.trainer.polish()
        path, _ = self.save()
        log.info("saved %s with %d samples", path, self.progress.samples)

    def _read(self, count: int, block_ms: int) -> int:
        entries = self._experience.read(self.progress.cursor, count=count, block_ms=block_ms)
        for entry in entries:
            # The weights that made a replayed chunk are gone, so any version will do.
            current = 0 if self.progress.position < self._replay_end else self._current
            take_in(entry, self._run.id, self.trainer, self.progress, current)
            self._unsaved_bytes += len(entry.data)
        if entries:
            self._experience.mark_read(self.progress.position)
        return len(entries)

    def _publish(self, *, checkpoint: bool) -> None:
        version, samples = self.version + 1, self.progress.samples
        weights = self.trainer.weights()
        model = StoredModel(self._run.id, version, samples, self._run.settings, weights).encode()
        older = self._saved
        if checkpoint:
            store = self._folder.checkpoints
            self._saved = store.save(version, model, self.trainer, self.progress, older)
            self._unsaved_bytes = 0
            store.prune(self._run.settings.checkpoints.keep)
        self._folder.note_announced(version, samples)
        self.version = version
        self._log_metrics()
        self._joined = False  # if Redis fails now, `keep_in_touch` publishes again
        self._weights.publish(version, model)
        self._issue_work()
        self._joined = True
        if checkpoint and older and older.progress.epoch == self.progress.epoch:
            self._experience.trim(older.progress.cursor)

    def _issue_work(self) -> None:
        units = self.trainer.open_work() if self.progress.position >= self._replay_end else ()
        self._work.replace([WorkUnit(key=unit, version=self.version) for unit in units])

    def _log_metrics(self) -> None:
        if self.progress.metrics and time.monotonic() >= self._next_log:
            self._next_log = time.monotonic() + LOG_SECONDS
            line = {"time": time.time(), "version": self.version, "samples": self.progress.samples}
            append_line(self._folder.metrics, line | self.progress.metrics)

    def _note_loss(self, last_seen: Ledger) -> None:
        if not self.progress.epoch:
            return
        written = last_seen.written if last_seen.epoch == self.progress.epoch else 0
        unread = max(written - self.progress.position, 0)
        forgotten = max(self._announced_samples - self.progress.samples, 0)
        self._announced_samples = 0
        self.progress.lost_samples += unread + forgotten
        log.warning(
            "Redis does not hold this run's stream; starting a new one. At least %d samples "
            "that came after the last checkpoint are lost",
            unread + forgotten,
        )
