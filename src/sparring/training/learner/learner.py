"""Runs the reader, the trainer, the checkpointer and the publisher in turn.

One thread does it all, so a checkpoint is consistent. The parts never call each other, so every
ordering that crash safety relies on can be read here, most of them in `_publish`.
"""

import contextlib
import logging
from collections import deque
from pathlib import Path

from prometheus_client import Histogram

from sparring.algorithms.trainer import EFFORT_METRICS, Steerable
from sparring.errors import UnavailableError
from sparring.networks.compute import ALONE, Compute
from sparring.runs.checkpoints import MODEL, Manifest
from sparring.runs.folder import Run, RunFolder
from sparring.runs.model_file import read_model
from sparring.runs.progress import Progress
from sparring.runtime.bus.experience import ExperienceStream, StreamCounts
from sparring.runtime.load import BUSY
from sparring.training.learner.checkpointer import Checkpointer
from sparring.training.learner.monitor import RunMonitor
from sparring.training.learner.publisher import WeightPublisher
from sparring.training.learner.reader import ExperienceReader
from sparring.training.learner.roles import TrainerRoles
from sparring.training.learner.run_logger import RunLogger
from sparring.training.learner.steering import Steering
from sparring.v1.learner_pb2 import WatchMetricsResponse

READ_WAIT_MS = 100
READ_CHUNKS = 16

STALENESS = Histogram(
    "sparring_staleness_versions",
    "From the newest weights that made a chunk to the newest that there are.",
    buckets=[0, *(2**n for n in range(9))],
)
RECENT_VERSIONS = 1000  # whose metrics are kept for watchers

log = logging.getLogger(__name__)


class Learner:
    def __init__(
        self, folder: RunFolder, run: Run, monitor: RunMonitor, compute: Compute = ALONE
    ) -> None:
        settings, algorithm = run.settings, run.settings.build_algorithm()
        self.monitor = monitor
        self._store = folder.checkpoints
        self._stream = ExperienceStream(monitor.lease.run)
        self._logger = RunLogger(folder, algorithm)
        self.recent: deque[WatchMetricsResponse] = deque(maxlen=RECENT_VERSIONS)
        self._published = False  # whether Redis has the newest version and its work units

        announced, newest = folder.announced(), self._store.verified_newest()
        start = read_model(newest[0] / MODEL) if newest else run.start
        self.trainer = trainer = algorithm.trainer(
            start.weights if start else None, settings.services.device, settings.seed, compute
        )
        self._roles = TrainerRoles(trainer)
        self._checkpointer = Checkpointer(self._store, settings.checkpoints, trainer, self._stream)
        self.progress = self._checkpointer.restore(*newest) if newest else Progress()
        self._roles.pretrain_on(folder.imports)
        self._steering = None
        if isinstance(trainer, Steerable) and settings.services.spend_surplus:
            self._steering = Steering(trainer, monitor, settings.services.lanes)
        elif isinstance(trainer, Steerable):
            trainer.steer(None)  # it may have been on when the checkpoint was made
            for name in EFFORT_METRICS:
                self.progress.metrics.pop(name, None)
        self._reader = ExperienceReader(
            self._stream, trainer, self.progress, monitor, announced.samples
        )
        version = max(announced.version, self._checkpointer.version)
        self._publisher = WeightPublisher(folder, run, monitor, version)

    @property
    def version(self) -> int:
        return self._publisher.version

    @property
    def final_fit(self) -> float | None:
        """The share that is done, from the final fit's start until it is saved."""
        return self._roles.final_fit_share

    @property
    def could_spend_surplus(self) -> bool:
        return not self._steering and isinstance(self.trainer, Steerable)

    def is_finished(self) -> bool:
        """Whether the last iteration and the final fit are both saved."""
        done = self._roles.is_finished() and not self._roles.needs_final_fit()
        return done and self.final_fit is None and self._checkpointer.version == self.version

    def sync(self) -> None:
        """Join the stream, or join it again if Redis has forgotten it or missed a version."""
        self._logger.log_rating(self.monitor.rating)
        # Before the ledger, because a lane writes its chunk and only then removes its unit.
        idle = not self._publisher.has_work_out()
        ledger = self._stream.ledger() if self._published else None
        if ledger and ledger.epoch == self.progress.epoch:
            self._unblock(ledger, idle)
        else:
            self._join()

    def step(self) -> None:
        if self._steering and not self._reader.is_replaying():
            self._steering.step()
        if self.trainer.wants_experience():
            # With a rate limit, one chunk at a time keeps the trainer within its band.
            busy = self.trainer.can_train()
            self._read(READ_CHUNKS if busy else 1, 0 if busy else READ_WAIT_MS)
        with self.monitor.load.doing(BUSY):
            self._train()
            if self._roles.is_finished():
                self._finalize()

    def save(self) -> tuple[Path, Manifest]:
        with contextlib.suppress(UnavailableError):  # it is on disk before Redis is told
            self._publish(checkpoint=True)
        assert self._checkpointer.saved
        return self._store.paths()[-1], self._checkpointer.saved

    def finish(self) -> None:
        with contextlib.suppress(UnavailableError):
            self._drain()
        path, _ = self.save()
        log.info("saved %s with %d samples", path, self.progress.samples)
        self._finalize()

    def _drain(self) -> None:
        """Take in what is waiting, so that the last checkpoint needs nothing from Redis.

        In lockstep a replay has to train as it reads, so what is left waits for the next start.
        """
        if not self._reader.current_version:
            self._join()
        ledger = self._stream.ledger()
        if ledger.epoch != self.progress.epoch:
            return
        while self.progress.position < ledger.written:
            must_train = self._roles.lockstep and self._reader.is_replaying()
            if must_train or not self._read(READ_CHUNKS, block_ms=0):
                return

    def _finalize(self) -> None:
        """After a checkpoint, so that a kill costs only the fit, which the next stop repeats."""
        if not self._roles.needs_final_fit():
            return
        self._roles.final_fit()
        path, _ = self.save()
        self._roles.final_fit_share = None
        log.info("saved %s after the final fit", path)

    def _join(self) -> None:
        self.monitor.lease.renew()
        if not self._checkpointer.saved:  # what is there was played under abandoned settings
            self._stream.discard()
        epoch = self._stream.open()
        self._publisher.skip_used_versions()
        self._reader.join(epoch, next_version=self.version + 1)
        self._publish(checkpoint=not self._checkpointer.has_epoch(epoch))

    def _unblock(self, ledger: StreamCounts, idle: bool) -> None:
        """See to whatever the other services could otherwise wait on for ever."""
        caught_up = self._reader.reconcile(ledger)
        can_trim = self._checkpointer.trimmed_to != self.progress.cursor
        if caught_up and can_trim and self._stream.is_full():
            self._publish(checkpoint=True)
        elif self._publisher.needs_resending():
            self._publish(checkpoint=False)
        elif caught_up and idle:
            self._issue_work()  # whatever is still open was refused, or never issued

    def _read(self, count: int, block_ms: int) -> bool:
        """Returns whether the stream had anything."""
        found = False
        for chunk, size in self._reader.read(count, block_ms):
            found = True
            self._checkpointer.unsaved_bytes += size
            if chunk:
                STALENESS.observe(max(self.version - chunk.version, 0))
                self._logger.log_game(chunk)
        return found

    def _train(self) -> None:
        too_long = self._checkpointer.is_stream_too_long()
        was_pretraining = self._roles.is_pretraining()
        metrics = self.trainer.train() if self.trainer.can_train() else None
        if metrics:
            self.progress.metrics = dict(metrics)
            self._reader.current_version = self.version + 1
            due = self._checkpointer.is_due(self.version + 1)
            pretrained = was_pretraining and not self._roles.is_pretraining()
            self._publish(checkpoint=too_long or due or pretrained)
        elif too_long and not self._roles.open_work():  # a new version would void units under way
            self._publish(checkpoint=True)

    def _publish(self, *, checkpoint: bool) -> None:
        """The disk first, then Redis, and last the trimming that the checkpoint allows."""
        if self.progress.metrics:  # none mean that it is untrained
            self.progress.metrics = {**self.progress.metrics, **self._roles.newest_metrics()}
        version, model = self._publisher.encode_next(self.trainer.weights(), self.progress)
        checkpoint |= self._roles.is_finished()  # a run is finished once its last version is saved
        if checkpoint:
            self._checkpointer.save(version, model, self.progress)
        self._publisher.reserve(version, self.progress)
        self._publisher.keep_if_milestone(model)
        samples, metrics = self.progress.samples, self.progress.metrics
        self.recent.append(WatchMetricsResponse(version=version, samples=samples, metrics=metrics))
        self._logger.log_version(version, self.progress, self.monitor.flow(), is_saved=checkpoint)

        self._published = False  # if Redis fails now, `sync` publishes again
        self._publisher.claim(self.progress.epoch)
        # Games made with weights that have yet to learn the imports would undo that learning.
        self._stream.hold(self._roles.is_pretraining())
        self._publisher.send(model)
        self._issue_work()
        self._published = True

        if checkpoint:
            self._checkpointer.trim_stream()

    def _issue_work(self) -> None:
        self._publisher.issue(() if self._reader.is_replaying() else self._roles.open_work())
