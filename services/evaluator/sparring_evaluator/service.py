"""EvaluatorService."""

import functools
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc

from sparring.errors import UnavailableError
from sparring.llm.chat_model import Llms
from sparring.players.registry import Engines
from sparring.runs.folder import RunFolder
from sparring.runs.hardware import cpu_fallback
from sparring.runs.ownership import check_owner
from sparring.runtime.bus.client import Client
from sparring.runtime.outages import Outages
from sparring.runtime.rpc.handlers import Slots
from sparring.runtime.rpc.listener import Listener
from sparring.runtime.rpc.server import serving
from sparring.runtime.workers import running
from sparring.storage.files import check_writable, disk_watched, locked
from sparring.training.attachment import UNATTACHED, Attachment, attach
from sparring.v1 import evaluator_pb2 as pb
from sparring_evaluator.evaluator import Evaluator
from sparring_evaluator.jobs import JobBook
from sparring_evaluator.sweep_requests import SweepHandler

LISTED_JOBS, MAX_SOLVES = 1000, 2

log = logging.getLogger(__name__)


class EvaluatorService:
    def __init__(self, jobs: JobBook, sweeps: SweepHandler) -> None:
        self.evaluator: Evaluator | None = None
        self._jobs = jobs
        self._sweeps = sweeps
        self._solves = Slots(MAX_SOLVES, "spots being solved")

    def StartMatch(
        self, request: pb.StartMatchRequest, _: grpc.ServicerContext
    ) -> pb.StartMatchResponse:
        return pb.StartMatchResponse(job=self._attached().start_match(request))

    def StartTournament(
        self, request: pb.StartTournamentRequest, _: grpc.ServicerContext
    ) -> pb.StartTournamentResponse:
        return pb.StartTournamentResponse(job=self._attached().start_tournament(request))

    def StartExploit(
        self, request: pb.StartExploitRequest, _: grpc.ServicerContext
    ) -> pb.StartExploitResponse:
        return pb.StartExploitResponse(job=self._attached().start_exploit(request))

    def StartSweep(
        self, request: pb.StartSweepRequest, _: grpc.ServicerContext
    ) -> pb.StartSweepResponse:
        self._sweeps.check(request)
        return pb.StartSweepResponse(job=self._jobs.add(pb.Job(sweep=request)))

    def GetJob(self, request: pb.GetJobRequest, _: grpc.ServicerContext) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._jobs.get(request.id))

    def ListJobs(self, request: pb.ListJobsRequest, _: grpc.ServicerContext) -> pb.ListJobsResponse:
        return pb.ListJobsResponse(jobs=self._jobs.all()[-LISTED_JOBS:])

    def WatchJob(
        self, request: pb.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchJobResponse]:
        for job in self._jobs.watch(request.id, context.is_active):
            yield pb.WatchJobResponse(job=job)

    def CancelJob(
        self, request: pb.CancelJobRequest, _: grpc.ServicerContext
    ) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._jobs.cancel(request.id))

    def ListRatings(
        self, request: pb.ListRatingsRequest, _: grpc.ServicerContext
    ) -> pb.ListRatingsResponse:
        evaluator = self._attached()
        return pb.ListRatingsResponse(ratings=evaluator.ratings, elo_curve=evaluator.elo_curve())

    def Solve(self, request: pb.SolveRequest, context: grpc.ServicerContext) -> pb.SolveResponse:
        from sparring_evaluator.solving import solve  # brings in the solver

        with self._solves.taken():
            return solve(request, context.is_active)

    def _attached(self) -> Evaluator:
        if not self.evaluator:
            raise UnavailableError(UNATTACHED)
        return self.evaluator


@dataclass(frozen=True)
class EvaluatorConfig:
    """What the operator gives the evaluator."""

    folder: Path
    engines: Engines
    llms: Llms
    sweeps: SweepHandler


def serve(
    listener: Listener,
    redis_url: str,
    run_id: str | None,
    config: EvaluatorConfig,
    stop: threading.Event,
) -> None:
    client, folder, sweeps = Client(redis_url), config.folder, config.sweeps
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    busy = f"another evaluator is using {folder}; choose another --folder"
    with disk_watched(folder), locked(folder, busy):
        service = EvaluatorService(jobs := JobBook(folder / "jobs", stop), sweeps)
        descriptor = pb.DESCRIPTOR.services_by_name["EvaluatorService"]
        with (
            serving(descriptor, service, listener) as server,
            running(stop, lambda: jobs.work_through(sweeps.do, "sweep")),
        ):
            if sweeps.folders:
                server.set_healthy()
            run = _run_around(folder)
            attachment = attach(client, run_id or (run.stored()[0] if run else None), stop)
            if run:
                _check_owner(attachment, run, stop)
            if warning := cpu_fallback(attachment.settings):
                log.warning(warning)
            evaluator = Evaluator(attachment, folder, config.engines, config.llms, jobs, stop)
            service.evaluator = evaluator
            server.set_healthy()
            kinds = ("match", "tournament", "exploit")
            measure = functools.partial(jobs.work_through, evaluator.do, *kinds)
            with running(stop, evaluator.rate_new_versions, measure):
                evaluator.send_heartbeats()


def _check_owner(attachment: Attachment, run: RunFolder, stop: threading.Event) -> None:
    """A copy of a run must not keep the original's models and ratings."""
    outages = Outages(stop)
    while not stop.is_set():
        with outages.endured():
            check_owner(attachment.keys, run)
            return


def _run_around(folder: Path) -> RunFolder | None:
    """What is kept inside a run's folder must be of that run, whichever has a learner now."""
    run = RunFolder(folder.parent)
    return run if folder == run.evaluator and run.holds_run() else None
