"""Ctrl-C, for commands that have something to tidy up."""

import signal
import time


class Interrupts:
    """The first Ctrl-C asks for an orderly stop. A second ends us, and the children with us."""

    def __init__(self) -> None:
        self.seen, self._when = False, 0.0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        # A terminal and `make` may each pass on the same key press.
        if self.seen and time.monotonic() > self._when + 1:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        self.seen, self._when = True, time.monotonic()
