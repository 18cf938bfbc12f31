"""Child processes: started, restarted when they die, and never left behind."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sparring.errors import InputError, SparringError
from sparring.runs.files import check_room
from sparring.tether import tethered

BAD_INPUT = 2
MOST_FAILURES, FAILURE_WINDOW = 3, 120
MAX_LOG_BYTES = 8 * 2**20


@dataclass
class Child:
    name: str
    command: Sequence[str]
    input: bytes = field(default=b"", repr=False)
    may_retire: bool = False  # exit status 0 means that somebody drained it
    process: "subprocess.Popen[bytes] | None" = None
    failures: list[float] = field(default_factory=list)


class Supervisor:
    """Call it from one thread that lasts: on Linux, children die with the thread that made them."""

    def __init__(
        self, logs: Path, variables: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        logs.mkdir(exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SPARRING_")}
        self.children: list[Child] = []
        self._logs = logs
        self._environment = inherited | dict(variables)
        self._tell = tell

    def start(self, child: Child) -> None:
        with self._log(child).open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only us and we choose the order.
            child.process = subprocess.Popen(
                tethered(child.command),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )
        assert child.process.stdin
        with contextlib.suppress(BrokenPipeError), child.process.stdin as pipe:
            pipe.write(child.input)
        if child not in self.children:
            self.children.append(child)

    def tend(self) -> None:
        """Restart whatever has died; raise if restarting it would not help."""
        for child in list(self.children):
            self._rotate_log(child)
            if child.process is None or (status := child.process.poll()) is None:
                continue
            if status == 0 and child.may_retire:
                self.children.remove(child)
                self._tell(f"{child.name} was drained")
                continue
            now = time.monotonic()
            child.failures = [when for when in child.failures if now - when < FAILURE_WINDOW]
            if status not in (0, -9, -15):
                check_room(self._logs.parent)  # a full disk leaves no room for last words
                child.failures.append(now)
            if status == BAD_INPUT or len(child.failures) >= MOST_FAILURES:
                kind = InputError if status == BAD_INPUT else SparringError
                raise kind(self.post_mortem(child))
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            self._tell(f"{child.name} {how}; restarting it")
            self.start(child)

    def stop(self, children: Sequence[Child], seconds: float) -> list[Child]:
        """Ask them to end, and kill those that do not. Returns the ones that did not end well."""
        processes = [(child, child.process) for child in children if child.process]
        for _, process in processes:
            process.terminate()
        deadline = time.monotonic() + seconds
        for _, process in processes:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self.children = [child for child in self.children if child not in children]
        return [child for child, process in processes if process.returncode]

    def post_mortem(self, child: Child) -> str:
        with self._log(child).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
            lines = log.read().decode(errors="replace").strip().splitlines() or ["no message"]
        words = lines[-1].removeprefix("error: ")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            words = json.loads(words)["message"]
        return f"{child.name} failed: {words} (see {self._log(child)})"

    def _rotate_log(self, child: Child) -> None:
        """The child keeps its file open, and appends."""
        with contextlib.suppress(OSError):
            if (log := self._log(child)).stat().st_size > MAX_LOG_BYTES:
                shutil.copyfile(log, log.with_suffix(".log.1"))
                os.truncate(log, 0)

    def _log(self, child: Child) -> Path:
        return self._logs / f"{child.name}.log"
