"""Hands each version's metrics to a function of the user's, on the thread that began the run."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import grpc

from sparring.runs.ratings import read_ratings, strength_figures
from sparring.runtime.workers import running
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.learner_pb2 import WatchMetricsRequest, WatchMetricsResponse
from sparring.v1.learner_pb2_grpc import LearnerServiceStub

RETRY_SECONDS = 0.2
RATINGS_AT_ONCE = 100

OnMetrics: TypeAlias = Callable[[dict[str, float]], object]


class MetricsFeed:
    def __init__(self, on_metrics: OnMetrics | None, before: Status, ratings: Path) -> None:
        """`before` is what the run had stored when this call began. `ratings` is their folder."""
        self._on_metrics, self._ratings = on_metrics, ratings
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
        for rating in self._new_ratings(status) or [{}]:
            self._on_metrics(figures | rating)

    def _new_ratings(self, status: Status) -> list[dict[str, float]]:
        """A status has only the latest, and there may have been more since the one before."""
        before, latest = self._rated, status.rating
        if latest.version <= before:
            return []
        self._rated = latest.version
        stored = read_ratings(self._ratings, RATINGS_AT_ONCE)
        missed = [rating for rating in stored if before < rating.version < latest.version]
        return [
            {"rated_version": new.version, **strength_figures(new)} for new in (*missed, latest)
        ]
