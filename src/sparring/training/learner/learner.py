"""Ingest, train, publish, checkpoint. One thread does it all, so a checkpoint is consistent."""

import contextlib
import logging
from pathlib import Path

from prometheus_client import Histogram

from sparring.errors import UnavailableError
from sparring.runs.checkpoints import MODEL, Manifest
from sparring.runs.folder import Run, RunFolder
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.ownership import note_publisher
from sparring.runs.progress import Progress
from sparring.runtime.bus.experience import ExperienceStream, Ledger
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.bus.work import WorkStream
from sparring.runtime.load import BUSY
from sparring.training.learner.intake import samples_missed, take_in
from sparring.training.learner.journal import Journal
from sparring.training.learner.monitor import RunMonitor
from sparring.v1.streams_pb2 import WorkUnit

READ_WAIT_MS = 100
READ_CHUNKS = 16

STALENESS = Histogram(
    "sparring_staleness_versions",
    "From the newest weights that made a chunk to the newest that there are.",
    buckets=[0, *(2**n for n in range(9))],
)
SAVE_SECONDS = Histogram("sparring_checkpoint_seconds", "To write one.")

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, folder: RunFolder, run: Run, monitor: RunMonitor) -> None:
        keys = monitor.lease.run
        self._folder = folder
        self._run = run
        self.monitor = monitor
        self._journal = Journal(folder, algorithm := run.settings.build_algorithm())
        self._experience = ExperienceStream(keys)
        self._weights = WeightStream(keys)
        self._work = WorkStream(keys)
        self._saved: Manifest | None = None
        self._joined = False
        self._current = 0  # the first version to carry the trainer's present weights
        self._replay_end = 0  # what the stream held when this process joined it
        self._unsaved_bytes = 0
        self._trimmed = ""  # the cursor that the stream was last trimmed to
        self.progress = Progress()
        announced = folder.announced()
        self.version, self._announced_samples = announced.version, announced.samples
        self.final_fit: float | None = None  # the share done, from its start until it is saved
        self._began_random = not (folder.has_start() or run.has_learned)

        settings, store = run.settings, folder.checkpoints
        newest = store.verified_newest()
        start = read_model(newest[0] / MODEL) if newest else run.start
        self.trainer = algorithm.trainer(
            start.weights if start else None, settings.services.device, settings.seed
        )
        if newest:
            path, self._saved = newest
            self.trainer.restore(*store.trainer_state(path, self._saved))
            self.progress = self._saved.progress.model_copy(deep=True)
            self.version = max(self.version, self._saved.version)
            log.info("resumed from %s with %d samples", path, self.progress.samples)
        if games := folder.imports.total("games"):
            self.trainer.study(games, folder.imports.total("samples"), folder.imports.parts())

    @property
    def saved_version(self) -> int:
        return self._saved.version if self._saved else 0

    def is_finished(self) -> bool:
        """Whether the last iteration and the final fit are both saved."""
        done = self.trainer.is_finished() and not self.trainer.needs_final_fit()
        return done and self.final_fit is None and self.saved_version == self.version

    def keep_in_touch(self) -> None:
        """Join the stream, or join it again if Redis has forgotten it or missed a version."""
        self._journal.note_rating(self.monitor.rating)
        idle = self._work.is_empty()  # before the ledger: a lane hands in, then strikes out
        if self._joined and (ledger := self._experience.ledger()).epoch == self.progress.epoch:
            self._unblock(ledger, idle)
        else:
            self._join()

    def work(self) -> None:
        if self.trainer.wants_experience():
            # With a rate limit, one chunk at a time keeps the trainer within its band.
            busy = self.trainer.can_train()
            self._read(READ_CHUNKS if busy else 1, 0 if busy else READ_WAIT_MS)
        with self.monitor.load.doing(BUSY):
            self._train()
            if self.trainer.is_finished():
                self._fit_and_save()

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
            if not self._current:
                self._join()
            ledger = self._experience.ledger()
            joined = self._current and ledger.epoch == self.progress.epoch
            earliest = self._replay_end if self.trainer.lockstep else 0
            while joined and earliest <= self.progress.position < ledger.written:
                if not self._read(READ_CHUNKS, block_ms=0):
                    break
        path, _ = self.save()
        log.info("saved %s with %d samples", path, self.progress.samples)
        self._fit_and_save()

    def _fit_and_save(self) -> None:
        """After a checkpoint, so that a kill costs only the fit, which the next stop repeats."""
        if not self.trainer.needs_final_fit():
            return
        self.final_fit = 0.0
        self.trainer.final_fit(self._note_final_fit)
        path, _ = self.save()
        self.final_fit = None
        log.info("saved %s after the final fit", path)

    def _note_final_fit(self, share: float) -> None:
        if not share or int(10 * share) > int(10 * (self.final_fit or 0)):
            log.info("final fit: %.0f%%", 100 * share, extra={"final_fit": share})
        self.final_fit = share

    def _join(self) -> None:
        self.monitor.lease.renew()
        if not self._saved:  # whatever is there was played under settings that were given up
            self._experience.discard()
        epoch = self._experience.open()
        self.version = max([self.version, *self._weights.versions()])
        if epoch != self.progress.epoch:
            self._note_new_stream()
            self.progress.epoch, self.progress.cursor, self.progress.position = epoch, "0-0", 0
            self._replay_end = 0
        if not self._current:
            self._note_gap()
            self._current, self._replay_end = self.version + 1, self._experience.ledger().written
        self._experience.mark_read(self.progress.position)
        self._publish(checkpoint=not self._saved or self._saved.progress.epoch != epoch)

    def _unblock(self, ledger: Ledger, idle: bool) -> None:
        """See to whatever the others could otherwise wait on for ever."""
        progress = self.progress
        if ledger.written != progress.position and self._experience.ends_at(progress.cursor):
            progress.position = ledger.written  # a malformed entry had it wrong
        if ledger.read != progress.position:
            self._experience.mark_read(progress.position)
        read_up = ledger.written == progress.position
        refused = (replica.refused_version for replica in self.monitor.survey.inference)
        if read_up and self._trimmed != progress.cursor and self._experience.is_full():
            self._publish(checkpoint=True)
        elif self.version in refused or self._weights.is_spoiled():
            self._publish(checkpoint=False)
        elif read_up and idle:
            self._issue_work()  # whatever is still open was refused, or never issued

    def _train(self) -> None:
        limits = self._run.settings.checkpoints
        # Redis holds what came after the checkpoint before last: two such spans.
        full = 2 * self._unsaved_bytes > limits.max_untrimmed_mb * 2**20
        studying = self.trainer.is_studying()
        if self.trainer.can_train() and (metrics := self.trainer.train()):
            self.progress.metrics = dict(metrics)
            since = self.version + 1 - self.saved_version
            self._current = self.version + 1
            due = since >= limits.every_versions
            self._publish(checkpoint=full or due or studying != self.trainer.is_studying())
        elif full and not self.trainer.open_work():  # a new version would void units under way
            self._publish(checkpoint=True)

    def _read(self, count: int, block_ms: int) -> int:
        entries = self._experience.read(self.progress.cursor, count=count, block_ms=block_ms)
        for entry in entries:
            # The weights that made a replayed chunk are gone, so any version will do.
            current = 0 if self.progress.position < self._replay_end else self._current
            with self.monitor.load.doing(BUSY):
                chunk = take_in(entry, self._run.id, self.trainer, self.progress, current)
            if chunk:
                STALENESS.observe(max(self.version - chunk.version, 0))
                self._journal.note_game(chunk)
            self._unsaved_bytes += len(entry.data)
        if entries:
            self._experience.mark_read(self.progress.position)
        return len(entries)

    def _publish(self, *, checkpoint: bool) -> None:
        version, samples = self.version + 1, self.progress.samples
        weights, untrained = (
            self.trainer.weights(),
            self._began_random and not self.progress.metrics,
        )
        settings = self._run.settings
        model = StoredModel(self._run.id, version, samples, settings, weights, untrained).encode()
        older = self._saved
        checkpoint |= self.trainer.is_finished()  # a run is finished once its last version is saved
        if checkpoint:
            store = self._folder.checkpoints
            with SAVE_SECONDS.time():
                self._saved = store.save(version, model, self.trainer, self.progress, older)
            self._unsaved_bytes = 0
            store.prune(settings.checkpoints.keep)
        self._folder.note_announced(version, samples, self.progress.epoch)
        self.version = version
        self._journal.note_version(version, self.progress, self.monitor.flow())
        self._joined = False  # if Redis fails now, `keep_in_touch` publishes again
        self.monitor.lease.renew()  # after a long stop, another learner may have the run
        note_publisher(self.monitor.lease.run, self._folder, self.progress.epoch, version)
        # Games made with weights that have yet to learn the imports would undo that learning.
        self._experience.hold(self.trainer.is_studying())
        self._weights.publish(version, model)
        self._issue_work()
        self._joined = True
        if checkpoint and older and older.progress.epoch == self.progress.epoch:
            self._experience.trim(older.progress.cursor)
            self._trimmed = older.progress.cursor

    def _issue_work(self) -> None:
        units = self.trainer.open_work() if self.progress.position >= self._replay_end else ()
        self._work.replace([WorkUnit(key=unit, version=self.version) for unit in units])

    def _note_new_stream(self) -> None:
        if not self.progress.epoch:
            return
        written = self.monitor.written.get(self.progress.epoch, 0)
        unread = max(written - self.progress.position, 0)
        forgotten = max(self._announced_samples - self.progress.samples, 0)
        self._announced_samples = 0
        self._lose(unread + forgotten, "Redis does not hold this run's stream; starting a new one")

    def _note_gap(self) -> None:
        for entry in self._experience.read(self.progress.cursor, count=1, block_ms=0):
            if missed := samples_missed(entry, self.progress):
                self.progress.position += missed
                self._lose(missed, "the stream was trimmed behind a newer checkpoint than this")

    def _lose(self, samples: int, cause: str) -> None:
        self.progress.lost_samples += samples
        loss = f"; at least {samples:,} samples since the last checkpoint are lost" * (samples > 0)
        log.warning("%s%s", cause, loss, extra={"lost_samples": samples})
