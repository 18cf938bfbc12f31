"""The work unit that a lane has in hand, and the weights that go with it."""

import contextlib
import threading
import time

from sparring.algorithms.trainer import Unit
from sparring.errors import StoppedError, UnavailableError
from sparring.kernels.arrays import Arrays
from sparring.runtime.bus.work import Claim, WorkStream
from sparring.runtime.load import IDLE, PREDICTING, Load
from sparring.runtime.predictor import Prediction
from sparring.runtime.rpc.remote_predictor import RemotePredictor

WAIT_MS, TROUBLE_SECONDS = 500, 5
ATTEMPTS = 8  # each goes to the next replica, so that one that is not ready costs no search


class WorkClaim:
    """As a `Predictor` it demands the unit's weight version; with no unit, it takes the newest."""

    def __init__(
        self, work: WorkStream, remote: RemotePredictor, load: Load, stop: threading.Event
    ) -> None:
        self.version = 0  # of the last answer
        self._work = work
        self._remote = remote
        self._load = load
        self._stop = stop
        self._claim: Claim | None = None
        self._failure: tuple[float, str] | None = None  # since when, and the last cause

    @property
    def trouble(self) -> str:
        since, cause = self._failure or (0, "")
        return cause if time.monotonic() > since + TROUBLE_SECONDS else ""

    def take_unit(self) -> Unit | None:
        with self._load.doing(IDLE):
            self._claim = self._work.claim(WAIT_MS)
        if not self._claim:
            self._failure = None  # it was a unit of weights that have been replaced
        return tuple(self._claim.unit.key) if self._claim else None

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        with self._load.doing(PREDICTING):
            for _ in range(ATTEMPTS - 1):
                with contextlib.suppress(UnavailableError):
                    return self._ask(model, inputs)
            return self._ask(model, inputs)

    def renew(self) -> None:
        if claim := self._claim:
            self._work.renew(claim)

    def clear(self, *, done: bool) -> None:
        claim, self._claim = self._claim, None
        if claim:
            with contextlib.suppress(UnavailableError):  # the claim then lapses by itself
                (self._work.finish if done else self._work.abandon)(claim)

    def _ask(self, model: str, inputs: Arrays) -> Prediction:
        if self._stop.is_set():
            raise StoppedError("the replica is draining")
        version = self._claim.unit.version if self._claim else 0
        try:
            prediction = self._remote.predict(model, inputs, version)
        except UnavailableError as error:
            self._failure = (self._failure[0] if self._failure else time.monotonic(), str(error))
            raise
        self.version, self._failure = prediction.version, None
        return prediction
