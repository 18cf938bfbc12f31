"""The `Predictor` that calls the inference service."""

import grpc

from sparring.errors import UnavailableError
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Prediction
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.statuses import error_of
from sparring.runtime.wire import encoded_with, unpack
from sparring.v1.inference_pb2 import PredictRequest, PredictResponse

PREDICT = "/sparring.v1.InferenceService/Predict"
TIMEOUT = 120  # a first call may have to compile
ELSEWHERE = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.RESOURCE_EXHAUSTED)


class RemotePredictor:
    """Safe to share between threads."""

    def __init__(self, address: str, run_id: str) -> None:
        self._address = address
        self._run_id = run_id
        self._call: grpc.UnaryUnaryMultiCallable[bytes, PredictResponse]
        self._call = open_channel(address).unary_unary(PREDICT, None, PredictResponse.FromString)

    def predict(self, model: str, inputs: Arrays, version: int = 0) -> Prediction:
        """With exactly that weight version, or the newest for 0."""
        request = PredictRequest(run_id=self._run_id, model=model, version=version)
        data = encoded_with(request, request.INPUTS_FIELD_NUMBER, inputs)
        try:
            reply = self._call(data, timeout=TIMEOUT)
        except grpc.RpcError as failure:
            error = error_of(failure, self._address)
            # A replica of another run, or a crowded one, may share the name with a good one.
            raise (UnavailableError(error) if failure.code() in ELSEWHERE else error) from None
        return Prediction(unpack(reply.outputs), reply.version)
