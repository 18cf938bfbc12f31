"""LearnerService, and the loop that drives the learner."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

import grpc
from prometheus_client import REGISTRY

from sparring.errors import InputError, StoppedError, UnavailableError, WrongRunError, printable
from sparring.networks.compute import Compute
from sparring.runs.checkpoints import Manifest
from sparring.runs.folder import Run, RunFolder
from sparring.runs.hardware import check_hardware
from sparring.runs.ownership import free_lease
from sparring.runs.sizing import size_run
from sparring.runs.status import status_of
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.bus.presence import Lease
from sparring.runtime.logs import label_logs
from sparring.runtime.outages import Outages
from sparring.runtime.rpc.listener import Listener
from sparring.runtime.rpc.server import Server, serving
from sparring.runtime.workers import running
from sparring.storage.disk import disk_watched
from sparring.storage.files import write_whole
from sparring.training.learner.bottleneck import judge
from sparring.training.learner.learner import Learner
from sparring.training.learner.monitor import RunMonitor
from sparring.v1 import learner_pb2 as pb
from sparring_learner.exposition import StatusCollector

if TYPE_CHECKING:
    from sparring.networks.ranks import Ranks

POLL_SECONDS, SYNC_SECONDS = 0.1, 0.5

log = logging.getLogger(__name__)


class LearnerService:
    def __init__(
        self, folder: RunFolder, run: Run, compute: Compute, stop: threading.Event
    ) -> None:
        self._compute = compute
        self._folder = folder
        self._run = run
        self._stop = stop
        self._learner: Learner | None = None
        self._paused = False
        self._working = threading.Lock()
        self._saves: queue.SimpleQueue[Future[tuple[Path, Manifest]]] = queue.SimpleQueue()

    def GetStatus(
        self, request: pb.LearnerServiceGetStatusRequest, _: grpc.ServicerContext
    ) -> pb.LearnerServiceGetStatusResponse:
        return self.status()

    def WatchMetrics(
        self, request: pb.WatchMetricsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchMetricsResponse]:
        wanted = 0
        while context.is_active() and not self._stop.is_set():
            recent = self._learner.recent.copy() if self._learner else ()
            if recent and not wanted:
                wanted = min(request.from_version or recent[-1].version, recent[-1].version)
            for reply in recent:
                if reply.version >= wanted:
                    wanted = reply.version + 1
                    yield reply
            self._stop.wait(POLL_SECONDS)

    def Pause(self, request: pb.PauseRequest, _: grpc.ServicerContext) -> pb.PauseResponse:
        self._paused = True
        with self._working:  # the step under way ends first
            return pb.PauseResponse()

    def Resume(self, request: pb.ResumeRequest, _: grpc.ServicerContext) -> pb.ResumeResponse:
        self._paused = False
        return pb.ResumeResponse()

    def SaveCheckpoint(
        self, request: pb.SaveCheckpointRequest, context: grpc.ServicerContext
    ) -> pb.SaveCheckpointResponse:
        saved: Future[tuple[Path, Manifest]] = Future()
        self._saves.put(saved)
        while context.is_active() and not self._stop.is_set():
            with contextlib.suppress(TimeoutError):
                return pb.SaveCheckpointResponse(checkpoint=_listed(*saved.result(POLL_SECONDS)))
        raise UnavailableError("the learner is stopping, and saves as it does")

    def ListCheckpoints(
        self, request: pb.ListCheckpointsRequest, _: grpc.ServicerContext
    ) -> pb.ListCheckpointsResponse:
        reply, store = pb.ListCheckpointsResponse(), self._folder.checkpoints
        for path in store.paths():
            with contextlib.suppress(InputError):  # pruned this instant
                reply.checkpoints.append(_listed(path, store.manifest(path)))
        return reply

    def status(self) -> pb.LearnerServiceGetStatusResponse:
        if not (learner := self._learner):
            return pb.LearnerServiceGetStatusResponse(
                run_id=self._run.id, game=self._run.settings.game, state="starting"
            )
        monitor, snapshot = learner.monitor, learner.monitor.snapshot
        status = status_of(self._run.id, self._run.settings, learner.version, learner.progress)
        is_fed = monitor.rate > 0 and bool(learner.progress.metrics)
        status.state = "training" if learner.trainer.can_train() or is_fed else "waiting"
        if self._paused:
            status.state = "paused"
        if learner.is_finished():
            status.state = "finished"
        if (fitted := learner.final_fit) is not None:
            status.metrics["final_fit"] = fitted
        if self._stop.is_set() or fitted is not None:
            status.state = "stopping"
        if status.state in ("training", "waiting"):
            status.bottleneck, status.advice = judge(
                snapshot, could_spend_surplus=learner.could_spend_surplus
            )
        for name, figure in monitor.flow().items():
            setattr(status, name, figure)
        status.replica_addresses.extend(replica.address for replica in snapshot.selfplay)
        status.inference_addresses.extend(replica.address for replica in snapshot.inference)
        if monitor.rating:
            status.rating.CopyFrom(monitor.rating)
        return status

    def learn(self, lease: Lease, server: Server) -> None:
        monitor = RunMonitor(
            lease, lambda: self._learner.progress.samples if self._learner else None
        )
        ended = threading.Event()  # later than `stop`: the lease must outlast the final fit
        with running(self._stop, lambda: monitor.run(ended)):
            try:
                learner = Learner(self._folder, self._run, monitor, self._compute)
                self._drive(learner, server)
                self._learner = learner
                learner.finish()
            finally:
                ended.set()

    def _drive(self, learner: Learner, server: Server) -> None:
        outages, next_sync = Outages(self._stop), 0.0
        while not self._stop.is_set():
            with outages.endured():
                if time.monotonic() >= next_sync:
                    if self._compute.ranks:
                        self._compute.ranks.check()
                    learner.sync()
                    next_sync = time.monotonic() + SYNC_SECONDS
                    self._learner = learner
                    server.set_healthy()
                with self._working:
                    if not self._paused:
                        learner.step()
                if self._paused:
                    self._stop.wait(POLL_SECONDS)
            asking = self._saves.qsize()
            if self._learner and asking:
                saved = learner.save()  # one serves all who asked before it
                for _ in range(asking):
                    self._saves.get().set_result(saved)


def _listed(path: Path, manifest: Manifest) -> pb.Checkpoint:
    samples = manifest.progress.samples
    return pb.Checkpoint(version=manifest.version, samples=samples, path=printable(path.resolve()))


def serve(
    listener: Listener,
    redis_url: str,
    folder: RunFolder,
    run: Run,
    stop: threading.Event,
    ranks: "Ranks | None" = None,
) -> None:
    compute = Compute(size_run(run.settings, learners=ranks.size if ranks else 1).threads, ranks)
    keys, service = RunKeys(Client(redis_url), run.id), LearnerService(folder, run, compute, stop)
    label_logs(run_id=run.id)
    if folder.is_held():  # before its port, which is likely to be this one, is found in use
        raise InputError(folder.busy_message())
    for warning in check_hardware(run, replicas=None):
        log.warning(warning)
    REGISTRY.register(StatusCollector(service.status))
    with serving(pb.DESCRIPTOR.services_by_name["LearnerService"], service, listener) as server:
        lease = _wait_for_redis(keys, folder, run, stop)
        with disk_watched(folder.path), folder.hold():
            folder.learner_address.unlink(missing_ok=True)
            _take(lease, stop)
            try:
                folder.adopt(run)
                for change in run.changes():
                    log.info(change)
                write_whole(folder.learner_address, server.address.encode())
                service.learn(lease, server)
            finally:
                with contextlib.suppress(UnavailableError):
                    lease.withdraw()


def _take(lease: Lease, stop: threading.Event) -> None:
    outages = Outages(stop)
    while not stop.is_set():
        with outages.endured():
            try:
                return lease.renew()
            except WrongRunError as error:  # a copy of the folder started at the same moment
                raise InputError(str(error)) from None
    raise StoppedError("stopped before the run began")


def _wait_for_redis(keys: RunKeys, folder: RunFolder, run: Run, stop: threading.Event) -> Lease:
    outages = Outages(stop)
    while not stop.is_set():
        with outages.endured():
            keys.client.check_server()
            return free_lease(keys, folder, run)
    raise StoppedError("stopped before the run began")
