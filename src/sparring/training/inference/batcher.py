"""Merges the requests of many clients into one network call."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

from prometheus_client import Histogram

from sparring.kernels.arrays import Arrays
from sparring.runtime.load import BUSY, Load
from sparring.runtime.predictor import Model

SIZES, SECONDS = [4**n for n in range(9)], [0.0001 * 4**n for n in range(9)]
BATCH_ROWS = Histogram("sparring_batch_rows", "Rows in a network call.", buckets=SIZES)
BATCH_SECONDS = Histogram("sparring_batch_seconds", "A network call.", buckets=SECONDS)
QUEUE_SECONDS = Histogram("sparring_queue_seconds", "A request's wait for one.", buckets=SECONDS)


@dataclass
class _Request:
    model: Model
    inputs: Arrays
    rows: int
    outcome: Arrays | Exception | None = None
    woken: threading.Event = field(default_factory=threading.Event)  # answered, or first in line
    queued: float = field(default_factory=time.monotonic)


class Batcher:
    """Whoever is first in line evaluates all that is queued, up to a cap.

    Nobody waits for a batch to fill, and a lone request never changes threads.
    """

    def __init__(self, max_rows: int, at_once: int = 1) -> None:
        """`at_once` is how many batches may be evaluated side by side."""
        self.requests = self.batches = self.rows = 0
        self.load = Load(at_once)
        self._max_rows = max_rows
        self._queue: deque[_Request] = deque()
        self._lock = threading.Lock()
        self._free = at_once

    def evaluate(self, model: Model, inputs: Arrays, rows: int) -> Arrays:
        request = _Request(model, inputs, rows)
        with self._lock:
            if leads := self._free > 0:
                self._free -= 1
            else:
                self._queue.append(request)
        if not leads:
            request.woken.wait()
        if request.outcome is None:
            try:
                self._run(self._batch_after(request))
            finally:
                self._hand_over()
        if isinstance(request.outcome, Exception):
            raise request.outcome
        assert request.outcome is not None
        return request.outcome

    def _batch_after(self, first: _Request) -> list[_Request]:
        with self._lock:
            batch = [first]
            room = self._max_rows - batch[0].rows
            # A model object is one weight version, so a swap never splits a request.
            while self._queue and self._queue[0].model is batch[0].model:
                room -= self._queue[0].rows
                if room < 0:
                    break
                batch.append(self._queue.popleft())
            return batch

    def _run(self, batch: list[_Request]) -> None:
        began = time.monotonic()
        for request in batch:
            QUEUE_SECONDS.observe(began - request.queued)
        with self.load.doing(BUSY):
            outcomes = _outcomes(batch)
        BATCH_SECONDS.observe(time.monotonic() - began)
        BATCH_ROWS.observe(rows := sum(request.rows for request in batch))
        with self._lock:
            self.rows += rows
            self.requests += len(batch)
            self.batches += 1
        for request, outcome in zip(batch, outcomes, strict=True):
            request.outcome = outcome
            request.woken.set()

    def _hand_over(self) -> None:
        """To one thread alone, since dozens may be waiting."""
        with self._lock:
            if self._queue:
                self._queue.popleft().woken.set()
            else:
                self._free += 1


def _outcomes(batch: list[_Request]) -> list[Arrays | Exception]:
    try:
        return [*batch[0].model.evaluate([request.inputs for request in batch])]
    except Exception as error:
        # One at a time, so that only the request at fault fails.
        return [_outcomes([request])[0] for request in batch] if len(batch) > 1 else [error]
