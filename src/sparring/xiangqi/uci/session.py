"""The engine's standard input and output.

Some GUIs wait only a second for `uciok`, and importing the search takes longer. So the thread that
reads the input answers the greeting itself, and the other commands wait until the model is loaded.
"""

import io
import queue
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

from sparring.errors import InputError
from sparring.xiangqi.uci.options import MAX_LINE, PROTOCOLS, greeting

FIRST_LINE_SECONDS = 0.25
MAX_WAITING = 1000  # lines


class InputLine(NamedTuple):
    text: str
    is_answered: bool


class Console:
    def __init__(self) -> None:
        self.is_loading = True
        self._lines = queue.Queue[InputLine | None](MAX_WAITING)
        self._speaking = threading.Lock()
        self._has_heard = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()
        # Loading a library holds the interpreter's lock, which would keep the greeting waiting.
        self._has_heard.wait(FIRST_LINE_SECONDS)

    def __iter__(self) -> Iterator[InputLine]:
        return iter(self._lines.get, None)

    def say(self, line: str) -> None:
        with self._speaking:
            print(line, flush=True)

    def _listen(self) -> None:
        has_gone = False  # after `go`, a greeting waits its turn
        try:
            for text in _input_lines():
                command, *_ = text.split() or [""]
                has_gone |= command in ("go", "quit")
                if greets := self.is_loading and not has_gone and command in PROTOCOLS:
                    self.say(greeting(command))
                self._lines.put(InputLine(command if greets else text, greets))
                self._has_heard.set()
        except BrokenPipeError:
            pass  # the GUI has gone, which ends the input too
        finally:
            self._has_heard.set()
            self._lines.put(None)


def run_engine(name: str) -> None:
    console = Console()

    from sparring.players.registry import model_spec
    from sparring.xiangqi.uci.protocol import Engine

    spec = model_spec(name)
    model = spec.model
    if model.settings.game != "xiangqi":
        raise InputError(f"{name} was trained on {model.settings.game}; an engine plays xiangqi")
    print(f"playing version {model.version} of {name}", file=sys.stderr)
    engine = Engine(model, console.say, spec.options)
    console.is_loading = False
    try:
        for line in console:
            if line.is_answered:
                engine.protocol = line.text
            elif not engine.hear(line.text):
                return
        engine.finish()
    finally:
        engine.abandon()


def _input_lines() -> Iterator[str]:
    # Not sys.stdin's own buffer: Python aborts at exit if a thread is still waiting on that.
    source = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    while line := source.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            while (rest := source.readline(MAX_LINE)) and not rest.endswith(b"\n"):
                pass
            line = b"position (longer than the limit)"
        yield line.decode("utf-8-sig", errors="replace")
