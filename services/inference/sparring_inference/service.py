"""InferenceService, and the loop that keeps its weights fresh."""

import dataclasses
import logging
import threading
import time

import grpc

from sparring.algorithm import MAX_SIMULATIONS, Question
from sparring.attachment import Attachment, attach
from sparring.bus.client import LONGEST_BLOCK_MS, Client
from sparring.bus.weights import WeightStream
from sparring.errors import (
    InputError,
    LimitError,
    NotFoundError,
    StoppedError,
    UnavailableError,
    WrongRunError,
    quoted,
)
from sparring.outages import Outages
from sparring.predictor import MAX_ROWS, Interruptible
from sparring.rpc.server import Listener, Server, Slots, serving
from sparring.runs.model_file import decode_model
from sparring.v1 import inference_pb2 as pb
from sparring.wire import pack, unpack
from sparring_inference.batcher import Batcher
from sparring_inference.shelf import Shelf

MAX_ANALYSES = 4
DEFAULT_SIMULATIONS = 200

log = logging.getLogger(__name__)


class _Run:
    def __init__(self, attachment: Attachment) -> None:
        self.id = attachment.keys.run_id
        self.algorithm = attachment.settings.build_algorithm()
        self.batcher = Batcher(attachment.settings.services.max_batch)
        self.shelf = Shelf()


class InferenceService:
    def __init__(self) -> None:
        self._run: _Run | None = None
        self._analyses = Slots(MAX_ANALYSES, "analyses running")

    def Predict(self, request: pb.PredictRequest, _: grpc.ServicerContext) -> pb.PredictResponse:
        run = self._attached()
        if request.run_id not in ("", run.id):
            raise WrongRunError(f"this replica serves run {run.id}, not {quoted(request.run_id)}")
        predictor = run.shelf.take(request.version)
        if not (model := predictor.models.get(request.model)):
            names = ", ".join(predictor.models)
            raise NotFoundError(f"there is no model {quoted(request.model)}; choose from {names}")
        inputs = unpack(request.inputs)
        if (rows := model.check(inputs)) > MAX_ROWS:
            raise LimitError(f"a request may have {MAX_ROWS} rows, not {rows}; split it")
        reply = pb.PredictResponse(version=predictor.version)
        pack(run.batcher.evaluate(model, inputs, rows), reply.outputs)
        return reply

    def Analyze(
        self, request: pb.AnalyzeRequest, context: grpc.ServicerContext
    ) -> pb.AnalyzeResponse:
        def give_up_with_the_client() -> None:
            if not context.is_active():
                raise StoppedError("the client has gone")

        if request.simulations > MAX_SIMULATIONS:
            raise InputError(f"simulations must be at most {MAX_SIMULATIONS}")
        run = self._attached()
        predictor = run.shelf.take()
        simulations = request.simulations or DEFAULT_SIMULATIONS
        question = Question(request.fen, request.moves, simulations, request.hole, request.board)
        with self._analyses.taken():
            analysis = run.algorithm.analyse(
                Interruptible(predictor, give_up_with_the_client), question
            )
        return pb.AnalyzeResponse(**dataclasses.asdict(analysis), version=predictor.version)

    def GetStatus(
        self, request: pb.InferenceServiceGetStatusRequest, _: grpc.ServicerContext
    ) -> pb.InferenceServiceGetStatusResponse:
        run = self._run
        if not run or not (predictor := run.shelf.current):
            return pb.InferenceServiceGetStatusResponse(run_id=run.id if run else "", version=0)
        return pb.InferenceServiceGetStatusResponse(
            run_id=run.id,
            version=predictor.version,
            device=next(iter(predictor.models.values())).device,
            models=predictor.models,
            requests=run.batcher.requests,
            batches=run.batcher.batches,
            rows=run.batcher.rows,
        )

    def follow(self, attachment: Attachment, server: Server, stop: threading.Event) -> None:
        run = self._run = _Run(attachment)
        stream, outages = WeightStream(attachment.keys), Outages(stop)
        seen, next_check = 0, 0.0
        while not stop.is_set():
            with outages.endured():
                if time.monotonic() > next_check:
                    attachment.check_current()
                    next_check = time.monotonic() + 2
                if not (version := stream.wait_for_newer(seen, LONGEST_BLOCK_MS)):
                    continue
                try:
                    model = decode_model(stream.fetch(version), f"weight version {version}")
                except InputError as error:
                    log.error("not serving it: %s", error)
                else:
                    run.shelf.put(model.predictor(attachment.settings.services.device))
                    server.set_healthy()
                seen = version

    def _attached(self) -> _Run:
        if not self._run:
            raise UnavailableError("no run has been announced yet; is the learner running?")
        return self._run


def serve(listener: Listener, redis_url: str, run_id: str | None, stop: threading.Event) -> None:
    client, service = Client(redis_url), InferenceService()
    with serving(pb.DESCRIPTOR.services_by_name["InferenceService"], service, listener) as server:
        log.info("listening on %s", server.address)
        service.follow(attach(client, run_id, stop), server, stop)
