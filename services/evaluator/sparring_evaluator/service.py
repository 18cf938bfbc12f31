"""EvaluatorService."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc

from sparring.errors import UnavailableError
from sparring.llm.chat.model import Llms
from sparring.players.registry import Engines
from sparring.runtime.bus.client import Client
from sparring.runtime.rpc.handlers import Slots
from sparring.runtime.rpc.listener import Listener
from sparring.runtime.rpc.server import serving
from sparring.runtime.workers import running
from sparring.storage.locks import held_folder
from sparring.training.attachment import UNATTACHED
from sparring.training.evaluator.evaluator import Evaluator
from sparring.training.evaluator.jobs import JobBook
from sparring.training.evaluator.joining import join_run
from sparring.training.evaluator.sweep_jobs import SweepJobs
from sparring.v1 import evaluator_pb2 as pb

LISTED_JOBS, MAX_SOLVES = 1000, 2


class EvaluatorService:
    def __init__(self, folder: Path, jobs: JobBook, sweeps: SweepJobs) -> None:
        self.evaluator: Evaluator | None = None
        self._folder = folder
        self._jobs = jobs
        self._sweeps = sweeps
        self._solves = Slots(MAX_SOLVES, "spots being solved")

    def StartMatch(
        self, request: pb.StartMatchRequest, _: grpc.ServicerContext
    ) -> pb.StartMatchResponse:
        job = self._attached().games.match_job(request)
        return pb.StartMatchResponse(job=self._jobs.add(job))

    def StartTournament(
        self, request: pb.StartTournamentRequest, _: grpc.ServicerContext
    ) -> pb.StartTournamentResponse:
        job = self._attached().games.tournament_job(request)
        return pb.StartTournamentResponse(job=self._jobs.add(job))

    def StartExploit(
        self, request: pb.StartExploitRequest, _: grpc.ServicerContext
    ) -> pb.StartExploitResponse:
        job = self._attached().games.exploit_job(request)
        return pb.StartExploitResponse(job=self._jobs.add(job))

    def StartSweep(
        self, request: pb.StartSweepRequest, _: grpc.ServicerContext
    ) -> pb.StartSweepResponse:
        job = self._sweeps.sweep_job(request)
        return pb.StartSweepResponse(job=self._jobs.add(job))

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
        *_, last = self.WatchSolve(pb.WatchSolveRequest(spot=request), context)
        return last.solution

    def WatchSolve(
        self, request: pb.WatchSolveRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchSolveResponse]:
        from sparring.training.evaluator.solving import solve  # brings in the solver

        with self._solves.taken():
            yield from solve(request.spot, self._folder, context.is_active)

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
    sweeps: SweepJobs


def serve(
    listener: Listener,
    redis_url: str,
    run_id: str | None,
    config: EvaluatorConfig,
    stop: threading.Event,
) -> None:
    client, folder, sweeps = Client(redis_url), config.folder, config.sweeps
    busy = f"another evaluator is using {folder}; choose another --folder"
    with held_folder(folder, busy):
        jobs = JobBook(folder, stop)
        service = EvaluatorService(folder, jobs, sweeps)
        descriptor = pb.DESCRIPTOR.services_by_name["EvaluatorService"]
        with (
            serving(descriptor, service, listener) as server,
            running(stop, lambda: jobs.work_through(sweeps.do, "sweep")),
        ):
            if sweeps.folders:
                server.set_healthy()
            attachment = join_run(client, run_id, folder, stop)
            evaluator = Evaluator(attachment, folder, config.engines, config.llms, jobs, stop)
            service.evaluator = evaluator
            server.set_healthy()
            with running(stop, evaluator.rate_new_versions, evaluator.do_jobs):
                evaluator.send_heartbeats()
