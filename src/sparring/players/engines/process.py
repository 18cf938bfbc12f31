"""An outside engine's process, and the lines that go to and from it."""

import contextlib
import math
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence

from sparring.errors import SparringError, quoted
from sparring.games.player import Cause
from sparring.runtime.processes.die_with_parent import dying_with_parent

MOST_LINES, POLL_SECONDS = 1000, 1
SHELL_SIGNALS = 128  # a script exits with this more than the signal that ended its program
KEPT_LINES, KEPT_BYTES = 5, 1000  # of what an engine printed, for the message if it fails


class EngineError(SparringError):
    """An outside engine did not do its part."""

    def __init__(self, message: str, cause: Cause = Cause.CRASH) -> None:
        super().__init__(message)
        self.cause = cause  # as a forfeit names it


class EngineProcess:
    def __init__(self, name: str, command: Sequence[str], on_wait: Callable[[], None]) -> None:
        """`on_wait` is called in each second that it is waited for, and may raise."""
        self._name = name
        self._on_wait = on_wait
        self._lines = deque[str](maxlen=MOST_LINES)  # heard, but not yet taken
        self._unread = self._errors = b""
        self._latest = deque[str](maxlen=KEPT_LINES)
        self._process = subprocess.Popen(
            dying_with_parent(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdout and self._process.stderr
        self._stdout, self._stderr = self._process.stdout.fileno(), self._process.stderr.fileno()
        self._open = [self._stdout, self._stderr]

    def say(self, *lines: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # listening will find it gone
            self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    def listen(self, *endings: str, seconds: float, silence: float = math.inf) -> str:
        """Until a line's first word is among `endings`, which it returns. It gives up with "" after
        so many seconds in all, or after `silence` seconds without a line."""
        began = heard = reported = time.monotonic()
        while True:
            while b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                text, heard = line.decode(errors="replace").strip(), time.monotonic()
                self._lines.append(text)
                self._latest.append(text)
                if (word := next(iter(text.split()), "")) in endings:
                    return word
            if self._stdout not in self._open:
                raise self.failure(self._how_it_ended())
            now = time.monotonic()
            if (left := min(began + seconds, heard + silence) - now) <= 0:
                return ""
            if now >= reported + POLL_SECONDS:
                self._on_wait()
                reported = time.monotonic()
            self._read(min(left, POLL_SECONDS))

    def take_lines(self) -> list[str]:
        """Those that have been heard since the last time."""
        lines = list(self._lines)
        self._lines.clear()
        return lines

    def expect(self, *endings: str, seconds: float, silence: float = math.inf) -> list[str]:
        """The lines that `listen` hears."""
        began = time.monotonic()
        if not self.listen(*endings, seconds=seconds, silence=silence):
            waited = time.monotonic() - began
            raise self.failure(f"sent no {endings[0]} in {waited:.0f} s", Cause.HANG)
        return self.take_lines()

    def failure(self, what: str, cause: Cause = Cause.CRASH) -> EngineError:
        """With the last that it printed, which usually names the cause."""
        self._read(0)
        output = [*self._latest, self._unread[-KEPT_BYTES:].decode(errors="replace")]
        errors = self._errors.decode(errors="replace").splitlines()
        message = f"the engine {self._name} {what}"
        for stream, lines in (("output", output), ("standard error", errors)):
            if kept := [line.strip() for line in lines if line.strip()][-KEPT_LINES:]:
                message += f"; its {stream} ended: {', '.join(quoted(x, 200) for x in kept)}"
        return EngineError(message, cause)

    def close(self) -> None:
        self.say("quit")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        with contextlib.suppress(
            ProcessLookupError
        ):  # a script's children would keep its pipes open
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def _read(self, seconds: float) -> None:
        for stream in select.select(self._open, [], [], seconds)[0]:
            if not (data := os.read(stream, 65536)):
                self._open.remove(stream)
            elif stream == self._stdout:
                self._unread = self._unread[-65536:] + data
            else:
                self._errors = (self._errors + data)[-KEPT_BYTES:]

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if status in (-signal.SIGKILL, SHELL_SIGNALS + signal.SIGKILL):  # no fault of its own
            raise SparringError(f"the engine {self._name} was killed, perhaps for lack of memory")
        if status < 0:
            return f"exited on signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"
