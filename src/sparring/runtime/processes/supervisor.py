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
from typing import NamedTuple

import psutil

from sparring.errors import InputError, SparringError
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.storage.files import check_room

BAD_INPUT = 2
MOST_FAILURES, FAILURE_WINDOW = 3, 120
POLL_SECONDS = 0.25
MAX_LOG_BYTES = 8 * 2**20

NOT_INHERITED = ("SPARRING_", "TORCHELASTIC_")  # a caller under torchrun does not make them ranks


class Failure(NamedTuple):
    time: float
    progress: int


@dataclass
class Child:
    name: str
    command: Sequence[str]
    input: bytes = field(default=b"", repr=False)
    may_retire: bool = False  # exit status 0 means that somebody drained it
    variables: Mapping[str, str] = field(default_factory=dict)  # its own
    process: "subprocess.Popen[bytes] | None" = None
    failures: list[Failure] = field(default_factory=list)


class Supervisor:
    """Call it from one thread that lasts: on Linux, children die with the thread that made them."""

    def __init__(
        self, logs: Path, variables: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        logs.mkdir(exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.children: list[Child] = []
        self._logs = logs
        self._environment = inherited | dict(variables)
        self._tell = tell
        self._cpu_seconds: dict[int, float] = {}

    def start(self, child: Child) -> None:
        with self._log(child).open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only us and we choose the order.
            child.process = subprocess.Popen(
                dying_with_parent(child.command),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._environment | dict(child.variables),
                start_new_session=True,
            )
        assert child.process.stdin
        with contextlib.suppress(BrokenPipeError), child.process.stdin as pipe:
            pipe.write(child.input)
        if child not in self.children:
            self.children.append(child)

    def tend(self, progress: Callable[[], int]) -> None:
        """Restart whatever has died; raise if restarting it would not help.

        A failure is forgotten once it is old and the saved `progress` has grown since, so that a
        child which takes minutes to run out of memory is given up too.
        """
        for child in list(self.children):
            self._rotate_log(child)
            if child.process is None or (status := child.process.poll()) is None:
                continue
            if status == 0 and child.may_retire:
                self.children.remove(child)
                self._tell(f"{child.name} was drained")
                continue
            if status:
                check_room(self._logs.parent)  # a full disk leaves no room for last words
                child.failures = _still_counted(child.failures, progress())
            if status == BAD_INPUT:
                raise InputError(self.post_mortem(child))
            if len(child.failures) >= MOST_FAILURES:
                raise SparringError(f"after {MOST_FAILURES} tries, {self.post_mortem(child)}")
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            self._tell(f"{child.name} {how}; restarting it")
            self.start(child)

    def stop(self, children: Sequence[Child], is_worth_waiting: Callable[[float], bool]) -> None:
        """Ask them to end, and kill those that have not when the function, given the seconds
        waited so far, says no."""
        processes, began = [child.process for child in children if child.process], time.monotonic()
        for process in processes:
            process.terminate()
        for process in processes:
            while process.poll() is None and is_worth_waiting(time.monotonic() - began):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
            process.kill()
            process.wait()
        self.children = [child for child in self.children if child not in children]

    def cpu_seconds(self) -> float:
        """That the children and their own have used. It counts those that died as last seen."""
        for process in (child.process for child in self.children):
            if process and process.returncode is None:
                with contextlib.suppress(psutil.Error):
                    child = psutil.Process(process.pid)
                    family = (child, *child.children(recursive=True))
                    self._cpu_seconds[process.pid] = sum(sum(p.cpu_times()[:4]) for p in family)
        return sum(self._cpu_seconds.values())

    def post_mortem(self, child: Child) -> str:
        if child.process and (status := child.process.returncode) < 0:
            hint = ", which is how the system ends a process when memory runs out" * (status == -9)
            return f"{child.name} was killed by signal {-status}{hint} (see {self._log(child)})"
        lines = ["no message"]
        with contextlib.suppress(OSError), self._log(child).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
            lines = log.read().decode(errors="replace").strip().splitlines() or lines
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


def _still_counted(earlier: list[Failure], progress: int) -> list[Failure]:
    """With the one that has just happened."""
    now = time.monotonic()
    kept = [f for f in earlier if now - f.time < FAILURE_WINDOW or f.progress >= progress]
    return [*kept, Failure(now, progress)]
