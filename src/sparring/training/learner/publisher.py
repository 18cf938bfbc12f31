"""Numbers the weight versions, and sends them and their work units to the other services."""

from collections.abc import Sequence

from sparring.algorithms.trainer import Unit
from sparring.kernels.arrays import Arrays
from sparring.runs.folder import Run, RunFolder
from sparring.runs.model_file import StoredModel
from sparring.runs.ownership import note_publisher
from sparring.runs.progress import Progress
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.bus.work import WorkStream
from sparring.training.learner.monitor import RunMonitor
from sparring.v1.streams_pb2 import WorkUnit


class WeightPublisher:
    def __init__(self, folder: RunFolder, run: Run, monitor: RunMonitor, version: int) -> None:
        self.version = version  # the newest that anybody may have seen
        self._folder = folder
        self._run = run
        self._monitor = monitor
        self._weights = WeightStream(monitor.lease.run)
        self._work = WorkStream(monitor.lease.run)
        self._began_random = not (folder.has_start() or run.has_learned)

    def skip_used_versions(self) -> None:
        self.version = max([self.version, *self._weights.versions()])

    def encode_next(self, weights: Arrays, progress: Progress) -> tuple[int, bytes]:
        """The next version's number, and its model file."""
        run, version = self._run, self.version + 1
        untrained = self._began_random and not progress.metrics
        model = StoredModel(run.id, version, progress.samples, run.settings, weights, untrained)
        return version, model.encode()

    def reserve(self, version: int, progress: Progress) -> None:
        """On disk before Redis hears of it, so that no crash leads to its being used twice."""
        self._folder.note_announced(version, progress.samples, progress.epoch)
        self.version = version

    def keep_if_milestone(self, model: bytes) -> None:
        """Of the reserved version."""
        budget = self._run.settings.checkpoints.milestones_mb
        self._folder.milestones.offer(self.version, model, budget)

    def claim(self, epoch: str) -> None:
        """Tell Redis that this folder publishes the reserved version. Raises if it may not."""
        lease = self._monitor.lease
        lease.renew()  # after a long stop, another learner may have the run
        note_publisher(lease.run, self._folder, epoch, self.version)

    def send(self, model: bytes) -> None:
        self._weights.publish(self.version, model)

    def needs_resending(self) -> bool:
        """Whether the newest version is damaged in Redis, or was so when inference fetched it."""
        refused = (replica.refused_version for replica in self._monitor.snapshot.inference)
        return self.version in refused or self._weights.is_spoiled()

    def issue(self, units: Sequence[Unit]) -> None:
        self._work.replace([WorkUnit(key=unit, version=self.version) for unit in units])

    def has_work_out(self) -> bool:
        return not self._work.is_empty()
