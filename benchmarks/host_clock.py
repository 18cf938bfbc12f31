"""Times the host's work in a GPU preset, with a device that takes no time.

It is run under today's source or under release b5440a0's, so it uses only what both have.
"""

import json
import sys
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from sparring.runs.sources import read_overrides
from sparring.runtime.wire import encoded_with, pack, unpack
from sparring.v1.inference_pb2 import PredictRequest, PredictResponse
from sparring.v1.streams_pb2 import Chunk

ROWS = 8192  # in a request, as the H100 had
QUICK_CARDS = ["cards.labels=1000", "cards.steps=1"]
ROUNDS_BEFORE = 16  # so that the reservoirs are larger than the CPU's cache

ATEN = torch.ops.aten
MAY_COPY = {ATEN.to.dtype, ATEN.to.dtype_layout, ATEN.flatten.using_ints, ATEN.reshape.default}
"""Torch counts these as views."""


class FreeDevice(TorchDispatchMode):
    """Computes each of torch's operations once for each shape, and then only repeats its result.

    Starting an operation still costs the host some microseconds, as it does with CUDA.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._results: dict[object, object] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # its guard against the compiler costs more than the rest

    def __torch_dispatch__(
        self, operation: Any, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> object:
        kwargs = kwargs or {}
        if operation in MAY_COPY:
            with self:
                return operation.decompose(*args, **kwargs)
        if operation.is_view:
            return operation(*args, **kwargs)
        if operation._schema.is_mutable:
            return kwargs.get("out", args[0]) if operation._schema.returns else None
        key = operation, _outline(args), kwargs.get("dtype")
        if key not in self._results:
            found = operation(*args, **kwargs)
            # Its inputs were stale, and the host must not refuse the fit for that.
            self._results[key] = 0.0 if isinstance(found, float) else found
        return self._results[key]


def _outline(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return value.shape, value.dtype
    if isinstance(value, list | tuple):
        return tuple(map(_outline, value))
    return None if isinstance(value, float) else value


def _predictor(models: Any) -> Any:
    def predict(model: str, inputs: Any) -> Any:
        return SimpleNamespace(outputs=models[model].evaluate([inputs])[0], version=1)

    return SimpleNamespace(predict=predict)


class Learning:
    """`holdem-gpu`'s learner: decoding, checking, remembering, fitting, and copying weights out."""

    def __init__(self) -> None:
        changes = [*QUICK_CARDS, "training.min_samples=0", "network.width=8"]
        settings: Any = read_overrides("holdem-gpu", changes).fresh()
        algorithm, training = settings.build_algorithm(), settings.training
        self._trainer = algorithm.trainer(None, "cpu", 0)
        self._trained = training.batch_size * (training.advantage_steps + training.policy_steps)
        if batches := sys.modules.get("sparring.networks.perceptron.batches"):
            batches.CPU_ROWS = batches.GPU_ROWS  # type: ignore[attr-defined]
        predictor = _predictor(algorithm.models(self._trainer.weights(), "cpu"))
        self._chunks: dict[tuple[int, int], bytes] = {}
        for _, _, number in self._trainer.open_work():
            for player in (0, 1):
                chunk, unit = Chunk(), (1, player, number)
                pack(algorithm.actor(predictor, [0], lambda u=unit: u).step().arrays, chunk.arrays)
                self._chunks[player, number] = chunk.SerializeToString()

    def once(self) -> int:
        """One iteration. Returns the samples that it trained on."""
        for _ in range(2):
            for unit in self._trainer.open_work():
                arrays = unpack(Chunk.FromString(self._chunks[unit[1:]]).arrays)
                self._trainer.ingest(arrays | {"unit": np.array(unit, np.int32)})
            while self._trainer.can_train():
                if self._trainer.train():
                    self._trainer.weights()
        return int(2 * self._trained)


class Inferring:
    """`xiangqi-gpu`'s inference, from a request's bytes to the reply's."""

    def __init__(self) -> None:
        settings: Any = read_overrides("xiangqi-gpu", ["network.width=8"]).fresh()
        algorithm = settings.build_algorithm()
        weights = algorithm.trainer(None, "cpu", 0).weights()
        self._model = algorithm.models(weights, "cpu")["policy_value"]
        env, rows = algorithm.game.env(ROWS), np.arange(ROWS, dtype=np.int32)
        rng = np.random.default_rng(0)
        for _ in range(4):  # too few plies for a mate
            seen = env.observe(rows)
            env.play(rows, seen.moves[seen.counts.cumsum() - 1 - rng.integers(seen.counts)])
        seen, request = env.observe(rows), PredictRequest()
        inputs = {"observations": seen.observations, "counts": seen.counts, "moves": seen.moves}
        self._request = encoded_with(request, request.INPUTS_FIELD_NUMBER, inputs)

    def once(self) -> int:
        inputs, reply = unpack(PredictRequest.FromString(self._request).inputs), PredictResponse()
        rows: int = self._model.check(inputs)
        encoded_with(reply, reply.OUTPUTS_FIELD_NUMBER, self._model.evaluate([inputs])[0])
        return rows


def main(preset: str) -> None:
    """Answers each line of its input with a turn's work and CPU seconds."""
    job = Learning() if preset == "holdem-gpu" else Inferring()
    with FreeDevice():
        for _ in range(ROUNDS_BEFORE // 2):
            job.once()
        for line in sys.stdin:
            began, work = time.process_time(), 0
            while time.process_time() < began + float(line):
                work += job.once()
            print(json.dumps([work, time.process_time() - began]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
