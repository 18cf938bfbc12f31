"""Reads the experience stream into the trainer, and keeps the learner's place in it."""

import logging
from collections.abc import Iterator

from sparring.algorithms.trainer import Trainer
from sparring.runs.progress import Progress
from sparring.runtime.bus.experience import ExperienceStream, Ledger
from sparring.runtime.load import BUSY
from sparring.training.learner.intake import samples_missed, take_in
from sparring.training.learner.monitor import RunMonitor
from sparring.v1.streams_pb2 import Chunk

log = logging.getLogger(__name__)


class ExperienceReader:
    """After a restart it first replays what the stream holds past the checkpoint's cursor."""

    def __init__(
        self,
        stream: ExperienceStream,
        trainer: Trainer,
        progress: Progress,
        monitor: RunMonitor,
        announced_samples: int,
    ) -> None:
        """`announced_samples` are those behind the newest version that anybody may have seen."""
        self.current_version = 0  # the first to carry the trainer's present weights; 0 until joined
        self._stream = stream
        self._trainer = trainer
        self._progress = progress
        self._monitor = monitor
        self._announced_samples = announced_samples
        self._replay_end = 0  # what the stream held when this process joined it

    def is_replaying(self) -> bool:
        return self._progress.position < self._replay_end

    def join(self, epoch: str, next_version: int) -> None:
        """Find its place in the stream that has this epoch, and count what Redis has lost."""
        progress = self._progress
        if epoch != progress.epoch:
            self._count_lost_stream()
            progress.epoch, progress.cursor, progress.position = epoch, "0-0", 0
            self._replay_end = 0
        if not self.current_version:
            self._count_trimmed()
            self.current_version, self._replay_end = next_version, self._stream.ledger().written
        self._stream.mark_read(progress.position)

    def read(self, count: int, block_ms: int) -> Iterator[tuple[Chunk | None, int]]:
        """Ingests entries. Yields the chunk of each, or None if it was refused, and its bytes."""
        progress, run_id = self._progress, self._monitor.lease.run.run_id
        entries = self._stream.read(progress.cursor, count=count, block_ms=block_ms)
        for entry in entries:
            # The weights that made a replayed chunk are gone, so any version will do.
            current = 0 if self.is_replaying() else self.current_version
            with self._monitor.load.doing(BUSY):
                chunk = take_in(entry, run_id, self._trainer, progress, current)
            yield chunk, len(entry.data)
        if entries:
            self._stream.mark_read(progress.position)

    def reconcile(self, ledger: Ledger) -> bool:
        """Correct the backlog that self-play waits on. Returns whether nothing is left to read."""
        progress = self._progress
        if ledger.written != progress.position and self._stream.ends_at(progress.cursor):
            progress.position = ledger.written  # a malformed entry had it wrong
        if ledger.read != progress.position:
            self._stream.mark_read(progress.position)
        return ledger.written == progress.position

    def _count_lost_stream(self) -> None:
        progress = self._progress
        if not progress.epoch:
            return
        unread = max(self._monitor.written.get(progress.epoch, 0) - progress.position, 0)
        forgotten = max(self._announced_samples - progress.samples, 0)
        self._announced_samples = 0
        self._lose(unread + forgotten, "Redis does not hold this run's stream; starting a new one")

    def _count_trimmed(self) -> None:
        for entry in self._stream.read(self._progress.cursor, count=1, block_ms=0):
            if missed := samples_missed(entry, self._progress):
                self._progress.position += missed
                self._lose(missed, "the stream was trimmed behind a newer checkpoint than this")

    def _lose(self, samples: int, cause: str) -> None:
        self._progress.lost_samples += samples
        loss = f"; at least {samples:,} samples since the last checkpoint are lost" * (samples > 0)
        log.warning("%s%s", cause, loss, extra={"lost_samples": samples})
