"""The weight version being served."""

import threading

from sparring.errors import UnavailableError
from sparring.runtime.predictor import LocalPredictor

PATIENCE = 2.0


class ModelSlot:
    """A request takes a version down and keeps it to the end, whatever is put up meanwhile."""

    def __init__(self) -> None:
        self.current: LocalPredictor | None = None
        self._changed = threading.Condition()

    def put(self, predictor: LocalPredictor) -> None:
        with self._changed:
            self.current = predictor
            self._changed.notify_all()

    def take(self, version: int = 0) -> LocalPredictor:
        """That exact version, or the newest for 0."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.current is not None and self.current.version >= version, PATIENCE
            )
            current = self.current
        if current is None:
            raise UnavailableError("no weights have arrived yet; is the learner running?")
        if version not in (0, current.version):
            raise UnavailableError(f"this replica has version {current.version}, not {version}")
        return current
