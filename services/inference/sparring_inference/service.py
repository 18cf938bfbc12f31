"""InferenceService."""

import contextlib
import dataclasses
import logging
import threading

import grpc

from sparring.algorithms.algorithm import (
    DEFAULT_ANALYSIS_SIMULATIONS,
    DEFAULT_LINES,
    MAX_LINES,
    MAX_SIMULATIONS,
    Question,
)
from sparring.errors import (
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
    WrongRunError,
    quoted,
)
from sparring.players.loaded_model import loaded_model
from sparring.runs.hardware import cpu_fallback
from sparring.runtime.bus.client import Client
from sparring.runtime.bus.presence import INFERENCE, withdraw_replica
from sparring.runtime.predictor import MAX_ROWS
from sparring.runtime.rpc.handlers import Slots
from sparring.runtime.rpc.listener import Listener
from sparring.runtime.rpc.server import serving
from sparring.runtime.wire import encoded_with, unpack
from sparring.runtime.workers import running
from sparring.training.attachment import UNATTACHED, attach
from sparring.training.inference.throttle import AnalysisThrottle
from sparring.v1 import inference_pb2 as pb
from sparring_inference.weight_subscriber import WeightSubscriber

MAX_ANALYSES = 4

log = logging.getLogger(__name__)


class InferenceService:
    def __init__(self) -> None:
        self.run: WeightSubscriber | None = None
        self._used = False
        self._analyses = Slots(MAX_ANALYSES, "analyses running")
        self._throttle = AnalysisThrottle()

    def Predict(self, request: pb.PredictRequest, _: grpc.ServicerContext) -> bytes:
        run = self._attached()
        if request.run_id not in ("", run.id):
            raise WrongRunError(f"this replica serves run {run.id}, not {quoted(request.run_id)}")
        predictor = run.slot.take(request.version)
        if not (model := predictor.models.get(request.model)):
            names = ", ".join(predictor.models)
            raise NotFoundError(f"there is no model {quoted(request.model)}; choose from {names}")
        inputs = unpack(request.inputs)
        if (rows := model.check(inputs)) > MAX_ROWS:
            raise LimitError(f"a request may have {MAX_ROWS} rows, not {rows}; split it")
        if not self._used:
            self._used = True
            log.info("first request")
        self._throttle.note_predict()
        reply = pb.PredictResponse(version=predictor.version)
        outputs = run.batcher.evaluate(model, inputs, rows)
        return encoded_with(reply, reply.OUTPUTS_FIELD_NUMBER, outputs)

    def Analyze(
        self, request: pb.AnalyzeRequest, context: grpc.ServicerContext
    ) -> pb.AnalyzeResponse:
        if request.simulations > MAX_SIMULATIONS:
            raise InputError(f"simulations must be at most {MAX_SIMULATIONS}")
        if request.lines > MAX_LINES:
            raise InputError(f"lines must be at most {MAX_LINES}")
        if request.simulations and request.movetime:
            raise InputError("give simulations or movetime, not both")
        run = self._attached()
        predictor = run.slot.take()
        question = Question(
            request.fen,
            request.moves,
            request.simulations or DEFAULT_ANALYSIS_SIMULATIONS,
            hole=request.hole,
            board=request.board,
            movetime=request.movetime,
            search=request.search,
            lines=request.lines or DEFAULT_LINES,
        )
        with self._analyses.taken(), self._throttle.throttled(context.is_active) as pause:
            model = loaded_model(run.game, run.algorithm, predictor, on_step=pause)
            analysis = model.analyse(question)
            return pb.AnalyzeResponse(**dataclasses.asdict(analysis))

    def GetStatus(
        self, request: pb.InferenceServiceGetStatusRequest, _: grpc.ServicerContext
    ) -> pb.InferenceServiceGetStatusResponse:
        run = self.run
        predictor = run.slot.current if run else None
        if not run or not predictor:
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

    def _attached(self) -> WeightSubscriber:
        if not self.run:
            raise UnavailableError(UNATTACHED)
        return self.run


def serve(listener: Listener, redis_url: str, run_id: str | None, stop: threading.Event) -> None:
    client, service = Client(redis_url), InferenceService()
    with serving(pb.DESCRIPTOR.services_by_name["InferenceService"], service, listener) as server:
        attachment = attach(client, run_id, stop)
        if attachment.settings.serves_on_gpu() and (warning := cpu_fallback(attachment.settings)):
            log.warning(warning)
        service.run = WeightSubscriber(attachment, server, stop)
        with running(stop, service.run.send_heartbeats):
            service.run.follow()
        with contextlib.suppress(UnavailableError):
            withdraw_replica(attachment.keys, INFERENCE, server.address)
