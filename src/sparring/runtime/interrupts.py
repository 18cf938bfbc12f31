"""Ctrl-C, for commands that have something to tidy up."""

import signal
import time
from collections.abc import Callable


def on_stop_signals(handler: Callable[[int, object], None]) -> None:
    """Ctrl-C, SIGTERM, and a closed terminal unless the program runs under `nohup`."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


class Interrupts:
    """The first Ctrl-C asks for an orderly stop. A second ends us, and the children with us."""

    def __init__(self) -> None:
        self.seen, self._when = False, 0.0
        on_stop_signals(self._note)

    def _note(self, number: int, _: object) -> None:
        # A terminal and `make` may each pass on the same key press.
        if self.seen and number != signal.SIGHUP and time.monotonic() > self._when + 1:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        self.seen, self._when = True, time.monotonic()
