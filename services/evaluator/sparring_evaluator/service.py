"""EvaluatorService."""

import logging
import threading
from collections.abc import Iterator
from pathlib import Path

import grpc

from sparring.attachment import attach
from sparring.bus.client import Client
from sparring.errors import UnavailableError
from sparring.rpc.server import Listener, serving
from sparring.runs.files import locked
from sparring.v1 import evaluator_pb2 as pb
from sparring.workers import running
from sparring_evaluator.arena.roster import Engines
from sparring_evaluator.evaluator import Evaluator

LISTED_JOBS = 1000

log = logging.getLogger(__name__)


class EvaluatorService:
    def __init__(self) -> None:
        self.evaluator: Evaluator | None = None

    def StartMatch(
        self, request: pb.StartMatchRequest, _: grpc.ServicerContext
    ) -> pb.StartMatchResponse:
        return pb.StartMatchResponse(job=self._attached().start_match(request))

    def StartExploit(
        self, request: pb.StartExploitRequest, _: grpc.ServicerContext
    ) -> pb.StartExploitResponse:
        return pb.StartExploitResponse(job=self._attached().start_exploit(request))

    def GetJob(self, request: pb.GetJobRequest, _: grpc.ServicerContext) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._attached().jobs.get(request.id))

    def ListJobs(self, request: pb.ListJobsRequest, _: grpc.ServicerContext) -> pb.ListJobsResponse:
        return pb.ListJobsResponse(jobs=self._attached().jobs.all()[-LISTED_JOBS:])

    def WatchJob(
        self, request: pb.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchJobResponse]:
        for job in self._attached().jobs.watch(request.id, context.is_active):
            yield pb.WatchJobResponse(job=job)

    def CancelJob(
        self, request: pb.CancelJobRequest, _: grpc.ServicerContext
    ) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._attached().jobs.cancel(request.id))

    def ListRatings(
        self, request: pb.ListRatingsRequest, _: grpc.ServicerContext
    ) -> pb.ListRatingsResponse:
        return pb.ListRatingsResponse(ratings=self._attached().ratings)

    def _attached(self) -> Evaluator:
        if not self.evaluator:
            raise UnavailableError("no run has been announced yet; is the learner running?")
        return self.evaluator


def serve(
    listener: Listener,
    redis_url: str,
    run_id: str | None,
    folder: Path,
    engines: Engines,
    stop: threading.Event,
) -> None:
    client, service = Client(redis_url), EvaluatorService()
    with serving(pb.DESCRIPTOR.services_by_name["EvaluatorService"], service, listener) as server:
        log.info("listening on %s", server.address)
        attachment = attach(client, run_id, stop)
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, f"another evaluator is using {folder}; choose another --folder"):
            evaluator = service.evaluator = Evaluator(attachment, folder, engines, stop)
            server.set_healthy()
            with running(
                stop, evaluator.keep_rating, lambda: evaluator.jobs.work_through(evaluator.do)
            ):
                evaluator.keep_in_touch()
