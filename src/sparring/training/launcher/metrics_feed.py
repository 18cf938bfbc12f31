"""Hands each version's metrics to a function of the user's, on the thread that began the run."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

import grpc

from sparring.runs.ratings import strength_figures
from sparring.runtime.workers import running
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.learner_pb2 import WatchMetricsRequest, WatchMetricsResponse
from sparring.v1.learner_pb2_grpc import LearnerServiceStub

RETRY_SECONDS = 0.2

OnMetrics: TypeAlias = Callable[[dict[str, float]], object]


class MetricsFeed:
    def __init__(self, on_metrics: OnMetrics | None, before: Status) -> None:
        """`before` is what the run had stored when this call began."""
        self._on_metrics = on_metrics
        self._heard = self._told = before.version
        self._rated = before.rating.version
        self._waiting: queue.SimpleQueue[WatchMetricsResponse] = queue.SimpleQueue()

    @contextlib.contextmanager
    def listening(self, learner: grpc.Channel) -> Iterator[None]:
        """To each learner in turn, if one is restarted. The stream ends when its learner stops."""
        stop, stub = threading.Event(), LearnerServiceStub(learner)

        def listen() -> None:
            while not stop.wait(RETRY_SECONDS):
                with contextlib.suppress(grpc.RpcError):
                    for reply in stub.WatchMetrics(
                        WatchMetricsRequest(from_version=self._heard + 1)
                    ):
                        self._heard = reply.version
                        self._waiting.put(reply)

        with running(stop, *([listen] if self._on_metrics else [])):
            yield

    def deliver(self, status: Status) -> None:
        """A rating that is new in the status goes with the next version."""
        while not self._waiting.empty():
            self._tell(self._waiting.get(), status)

    def finish(self, saved: Status) -> None:
        """The last version comes with its own rating."""
        while not self._waiting.empty():
            if (reply := self._waiting.get()).version < saved.version:
                self._tell(reply, Status())
        self._tell(saved, saved)

    def _tell(self, version: WatchMetricsResponse | Status, status: Status) -> None:
        if not self._on_metrics or version.version <= self._told or not version.metrics:
            return
        self._told = version.version
        figures = {"version": version.version, "samples": version.samples, **version.metrics}
        if status.rating.version > self._rated:
            self._rated = status.rating.version
            figures |= {"rated_version": self._rated, **strength_figures(status.rating)}
        self._on_metrics(figures)
