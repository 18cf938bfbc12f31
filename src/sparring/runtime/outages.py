"""Waiting out a neighbour that is down, without flooding the log."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from sparring.errors import UnavailableError

RETRY_SECONDS, REMINDER_SECONDS = 0.2, 30

log = logging.getLogger(__name__)


class Outages:
    def __init__(self, stop: threading.Event) -> None:
        self.cause = ""  # of the outage, while it lasts
        self._stop = stop
        self._next_report = 0.0
        self._reported = False

    @contextlib.contextmanager
    def endured(self) -> Iterator[None]:
        """For the body of a loop: if it finds something unavailable, pause and carry on."""
        try:
            yield
            if self._reported:
                log.info("no longer waiting")
            self.cause, self._reported = "", False
        except UnavailableError as error:
            self.cause = str(error)
            if time.monotonic() >= self._next_report:
                log.warning("waiting: %s", error)
                self._next_report = time.monotonic() + REMINDER_SECONDS
                self._reported = True
            self._stop.wait(RETRY_SECONDS)
