"""An outside engine's process, and the lines that go to and from it."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Sequence

from sparring.errors import SparringError, quoted
from sparring.runtime.die_with_parent import dying_with_parent

KEPT_LINES, KEPT_BYTES = 5, 1000  # of what an engine printed, for the message if it fails


class EngineError(SparringError):
    """An outside engine did not do its part."""

    def __init__(self, message: str, cause: str = "crash") -> None:
        super().__init__(message)
        self.cause = cause  # as a forfeit names it


class EngineProcess:
    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name = name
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

    def listen(self, *endings: str, seconds: float) -> list[str] | None:
        """The lines up to one whose first word is among `endings`; None if time runs out."""
        lines, deadline = [], time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            line, newline, rest = self._unread.partition(b"\n")
            if newline:
                self._unread = rest
                lines.append(line.decode(errors="replace").strip())
                self._latest.append(lines[-1])
                if lines[-1].partition(" ")[0] in endings:
                    return lines
                del lines[:-1000]
            elif self._stdout in self._open:
                self._read(left)
            else:
                raise self.failure(self._how_it_ended())
        return None

    def expect(self, *endings: str, seconds: float) -> list[str]:
        if (lines := self.listen(*endings, seconds=seconds)) is None:
            raise self.failure(f"sent no {endings[0]} in {seconds:g} s", "hang")
        return lines

    def failure(self, what: str, cause: str = "crash") -> EngineError:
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
        if status < 0:
            return f"exited on signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"
