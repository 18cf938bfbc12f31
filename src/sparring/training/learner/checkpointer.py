"""Restores and saves checkpoints, says when one is due, and trims the stream behind them."""

import logging
from pathlib import Path

from prometheus_client import Histogram

from sparring.algorithms.trainer import Checkpointable
from sparring.runs.checkpoints import CheckpointStore, Manifest
from sparring.runs.progress import Progress
from sparring.runs.settings import Checkpoints
from sparring.runtime.bus.experience import ExperienceStream

SAVE_SECONDS = Histogram("sparring_checkpoint_seconds", "To write one.")

log = logging.getLogger(__name__)


class Checkpointer:
    def __init__(
        self,
        store: CheckpointStore,
        settings: Checkpoints,
        trainer: Checkpointable,
        stream: ExperienceStream,
    ) -> None:
        self.saved: Manifest | None = None  # the newest checkpoint
        self.unsaved_bytes = 0  # of the experience that was read since
        self.trimmed_to = ""  # the cursor that the stream was last trimmed to
        self._store = store
        self._settings = settings
        self._trainer = trainer
        self._stream = stream
        self._previous: Manifest | None = None

    @property
    def version(self) -> int:
        return self.saved.version if self.saved else 0

    def restore(self, path: Path, manifest: Manifest) -> Progress:
        self._trainer.restore(*self._store.trainer_state(path, manifest))
        self.saved = manifest
        log.info("resumed from %s with %d samples", path, manifest.progress.samples)
        return manifest.progress.model_copy(deep=True)

    def is_due(self, version: int) -> bool:
        return version - self.version >= self._settings.every_versions

    def is_stream_too_long(self) -> bool:
        # Redis holds what came after the checkpoint before last: two such spans.
        return 2 * self.unsaved_bytes > self._settings.max_untrimmed_mb * 2**20

    def has_epoch(self, epoch: str) -> bool:
        """Whether the newest checkpoint's cursor points into that stream."""
        return self.saved is not None and self.saved.progress.epoch == epoch

    def save(self, version: int, model: bytes, progress: Progress) -> None:
        with SAVE_SECONDS.time():
            saved = self._store.save(version, model, self._trainer, progress, self.saved)
        self._previous, self.saved, self.unsaved_bytes = self.saved, saved, 0
        self._store.prune(self._settings.keep)

    def trim_stream(self) -> None:
        """Only behind the older of the two newest checkpoints, so that either can resume."""
        if self._previous and self.has_epoch(self._previous.progress.epoch):
            self._stream.trim(self._previous.progress.cursor)
            self.trimmed_to = self._previous.progress.cursor
