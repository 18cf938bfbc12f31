"""Stopping a command that the same command resumes."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from sparring.runtime.processes.interrupts import die_of, on_stop_signals


@contextlib.contextmanager
def resumable(output: Path, command: str = "the same command") -> Iterator[None]:
    """Any signal to stop tidies up as Ctrl-C does, and the program then dies of that signal."""
    seen = [int(signal.SIGINT)]

    def interrupt(number: int, _: object) -> None:
        seen.append(number)
        raise KeyboardInterrupt

    on_stop_signals(interrupt)
    try:
        yield
    except KeyboardInterrupt:
        print(f"stopped; {output} keeps what is done, and {command} resumes", file=sys.stderr)
        die_of(seen[-1])
        raise
