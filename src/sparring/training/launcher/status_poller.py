"""Follows the learner of `sparring train` from its start to its last checkpoint."""

import time

import grpc

from sparring.errors import SparringError
from sparring.runs.status import ask_learner
from sparring.training.launcher.display import Display
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status

SILENCE_SECONDS = 120  # after which a learner that should be saving is taken for hung


class StatusPoller:
    def __init__(self, channel: grpc.Channel, address: str, display: Display) -> None:
        self.status = Status(state="starting")  # the last that was heard
        self.most_samples = 0  # in any status
        self._channel = channel
        self._address = address
        self._display = display
        self._heard = time.monotonic()

    def poll(self) -> None:
        try:
            self.status = ask_learner(self._channel, self._address, timeout=1)
        except SparringError:
            return
        self._heard = time.monotonic()
        self.most_samples = max(self.most_samples, self.status.samples)
        self._display.show(self.status)

    def is_saving(self) -> bool:
        """For a learner that was told to stop. One that is still starting has nothing to save."""
        self.poll()
        return self.status.state != "starting" and time.monotonic() < self._heard + SILENCE_SECONDS
