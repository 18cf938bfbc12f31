"""Ctrl-C, for commands that have something to tidy up."""

import signal
import threading
import time
from collections.abc import Callable
from typing import Any, Self


def on_stop_signals(handler: Callable[[int, Any], object]) -> dict[int, Any]:
    """Ctrl-C, SIGTERM, and a closed terminal unless the program runs under `nohup`.

    Returns the handlers that it replaced.
    """
    return {
        number: signal.signal(number, handler)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
    }


def die_of(number: int) -> None:
    """As if the signal had not been caught, so that a shell's loop ends too."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


class Interrupts:
    """Inside it, the first Ctrl-C only sets `seen`, and a later one raises `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self.seen, self._when = 0, 0.0  # the signal's number
        self._replaced: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            self._replaced = on_stop_signals(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._replaced.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: object) -> None:
        # A terminal and `make` may each pass on the same key press.
        if self.seen and number != signal.SIGHUP and time.monotonic() > self._when + 1:
            raise KeyboardInterrupt
        if not self.seen:
            self.seen, self._when = number, time.monotonic()
