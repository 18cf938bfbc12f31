"""Seeded nonsense to every RPC, while a well-behaved client checks its own answers.

`make test-faults` runs this with Numba's bounds checks on, so that an index which got past
validation is an error even where it would not crash.
"""

import os
import random
import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from sparring.runs.folder import find_model
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.remote_predictor import RemotePredictor
from sparring.runtime.wire import DTYPES, pack
from sparring.v1 import evaluator_pb2, inference_pb2, learner_pb2, selfplay_pb2
from tests.cluster import Cluster
from tests.processes import eventually

ROUNDS = 15 * int(os.environ.get("SPARRING_TEST_FAULTS", 3))
PAUSE_SECONDS = 0.002 if "SPARRING_TEST_FAULTS" in os.environ else 0.02  # of well-behaved clients
WORDS = [
    *("", "latest", "best", "first", "v1", "v0", "random", "greedy", "equity", "lbr", "exact"),
    *("h2e2", "h9g7", "z0z0", "a0a0", "x3", "x9", "call", "fold", "check", "allin", "r300", "r-1"),
    *("r" + "9" * 30, "Call", "Raise", "AsKd", "AsAs", "2c3c4c", "Zz", "river", "1", "../1", "\0"),
    *("policy_value", "cards", "policy", "advantages", "炮二平五", "%s{}\n", "x" * 70_000, "²"),
    *("3aka3/9/9/9/4C4/C8/9/9/9/3K5 w", "4k4/9/9/9/9/9/9/9/9/4K4 w", "RRRRRRRRR/" * 9 + "4K4 w"),
    *("greedy:depth=1", "latest:simulations=0", "fairy-stockfish:depth=-1", "workers=0", "."),
]
NUMBERS = [0, 0, 0, 1, 2, 3, 127, 20_001, 2**31 - 1, 2**31, 2**32 - 1]
REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "RESOURCE_EXHAUSTED"}
pytestmark = pytest.mark.timeout(400 + ROUNDS)
NO_SUCH_TAG = b"\x0f"  # random bytes alone are now and then a valid message
DISRUPTIVE = ("Drain", "Resume", "SaveCheckpoint")  # well formed, they would change the weights


def filled(message, rng):
    for field in message.DESCRIPTOR.fields:
        if rng.random() < 0.5:
            continue
        for _ in range(rng.choice([1, 2, 5]) if field.is_repeated else 1):
            if field.message_type:
                inner = getattr(message, field.name)
                filled(inner.add() if field.is_repeated else inner, rng)
                continue
            value = {
                Field.TYPE_STRING: rng.choice(WORDS),
                Field.TYPE_BYTES: rng.randbytes(rng.randrange(9)),
                Field.TYPE_BOOL: True,
            }.get(field.type, rng.choice(NUMBERS))
            if field.is_repeated:
                getattr(message, field.name).append(value)
            else:
                setattr(message, field.name, value)
    return message


def spoiled(model, inputs, rng):
    """A real request with one thing wrong, so that it gets as far as it can."""
    pack(inputs, (request := inference_pb2.PredictRequest(model=model)).inputs)
    array = rng.choice(request.inputs)
    data, row = bytearray(array.data), len(array.data) // array.shape[0]
    match rng.randrange(8):
        case 0:
            array.dtype = rng.choice([*DTYPES, "object"])
        case 1:
            array.shape[:] = rng.choices(NUMBERS, k=rng.randrange(4))
        case 2:
            array.shape[0] = rows = rng.randrange(array.shape[0])
            del data[rows * row :]
        case 3:
            del data[rng.randrange(len(data)) :]
        case _:
            for _ in range(rng.choice([1, 1, 3, 50])):
                data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.randrange(9)])
    array.data = bytes(data)
    return request


def real_requests(model):
    """What an actor sends, by model: the last of its first few dozen requests."""
    local, seen = model.predictor("cpu"), {}

    class Tap:
        def predict(self, name, inputs):
            seen[name] = {key: array.copy() for key, array in inputs.items()}
            return local.predict(name, inputs)

    model.settings.build_algorithm().actor(Tap(), [0], lambda: (1, 0, 0)).step()
    return seen | ({"policy": seen["advantages"]} if "advantages" in seen else {})


def outcome(channel, method, data):
    path = f"/{method.containing_service.full_name}/{method.name}"
    try:
        if method.server_streaming:
            next(call := channel.unary_stream(path)(data, timeout=60))
            call.cancel()
        else:
            channel.unary_unary(path)(data, timeout=60)
    except grpc.RpcError as failure:
        code, details = failure.code().name, failure.details()
        assert details, path
        assert code in REFUSALS or "this replica has version" in details, (path, code, details)
        return code
    return "OK"


@pytest.mark.parametrize("preset", ["xiangqi", "holdem", "connect_four", "leduc"])
def test_random_requests_crash_nothing_and_spoil_nobody_elses_batch(tmp_path, preset):
    if preset != "xiangqi" and "SPARRING_TEST_FAULTS" not in os.environ:
        pytest.skip("`make test-faults` adds the other games")
    rng, done, outcomes = (
        random.Random(os.environ.get("SPARRING_TEST_SEED", 0)),
        threading.Event(),
        Counter(),
    )
    changes = ["evaluation.share=0", "services.max_backlog=1000"]
    with Cluster(tmp_path, preset, *changes) as cluster, ThreadPoolExecutor(2) as pool:
        evaluator = cluster.add_evaluator("--sweep-folder", tmp_path / "redis")
        cluster.advances()
        cluster.learner.stub.Pause(learner_pb2.PauseRequest())
        saved = cluster.learner.stub.SaveCheckpoint(learner_pb2.SaveCheckpointRequest()).checkpoint
        requests = real_requests(model := find_model(saved.path))
        # Ready for sweeps, it is healthy before it has joined the run and has its first weights.
        eventually((cluster.folder.evaluator / "best.safetensors").exists)

        def behave():
            remote, local = RemotePredictor(cluster.inference.address, ""), model.predictor("cpu")
            answers = {name: local.predict(name, given).outputs for name, given in requests.items()}
            while not done.wait(PAUSE_SECONDS):
                for name, expected in answers.items():
                    outputs = remote.predict(name, requests[name], model.version).outputs
                    for key, array in expected.items():
                        assert np.allclose(outputs[key], array, atol=1e-4)
                    outcomes["well behaved"] += 1

        contracts = (inference_pb2, learner_pb2, evaluator_pb2, selfplay_pb2)
        services = (cluster.inference, cluster.learner, evaluator, cluster.selfplay)
        calls = [
            (open_channel(service.address), method)
            for contract, service in zip(contracts, services, strict=True)
            for described in contract.DESCRIPTOR.services_by_name.values()
            for method in described.methods
        ]
        clients = [pool.submit(behave) for _ in range(2)]
        try:
            for _ in range(ROUNDS):
                for channel, method in calls:
                    request = filled(GetMessageClass(method.input_type)(), rng)
                    if getattr(request, "version", 0) and rng.random() < 0.98:
                        request.version = 0  # each wait for another takes seconds
                    data = request.SerializeToString()
                    if method.name in DISRUPTIVE:
                        data = NO_SUCH_TAG + rng.randbytes(rng.randrange(20))
                    elif rng.random() < 0.1:
                        data = rng.randbytes(rng.randrange(20))
                    if method.name != "WatchMetrics" or rng.random() < 0.1:
                        outcomes[outcome(channel, method, data)] += 1
                for name, given in rng.choices(list(requests.items()), k=10):
                    code = outcome(*calls[0], spoiled(name, given, rng).SerializeToString())
                    outcomes[f"Predict {code}"] += 1
                for job in evaluator.stub.ListJobs(evaluator_pb2.ListJobsRequest()).jobs[-3:]:
                    evaluator.stub.CancelJob(evaluator_pb2.CancelJobRequest(id=job.id))
            eventually(lambda: outcomes["well behaved"] > 100 or any(map(Future.done, clients)))
        finally:
            done.set()
        for client in clients:
            client.result()
        print(preset, dict(outcomes))
        assert min(outcomes[kind] for kind in ("well behaved", "Predict INVALID_ARGUMENT")) > 100
        assert outcomes["Predict OK"]
        cluster.learner.stub.Resume(learner_pb2.ResumeRequest())
        cluster.advances()
