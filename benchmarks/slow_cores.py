"""Holds each busy thread of a run to an eighth of a core, by cgroup v1's quotas. It needs root."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stack import ServiceStack, title

CONTROLLER = Path("/sys/fs/cgroup/cpu")
PERIOD, QUOTA = 8000, 1000  # microseconds; the kernel allows no smaller quota


@contextlib.contextmanager
def slow_cores(stack: ServiceStack, cores: int, learner_threads: int) -> Iterator[None]:
    """Each process gets one slow core and the learner so many, out of `cores` for the whole run."""
    if not os.access(CONTROLLER / "tasks", os.W_OK):
        sys.exit(f"the scale model needs to write to cgroup v1's controller at {CONTROLLER}")
    (line,) = (
        s
        for s in Path("/proc/self/cgroup").read_text().split()
        if "cpu" in s.split(":")[1].split(",")
    )
    home = CONTROLLER / line.split(":", 2)[2].lstrip("/")
    made: list[Path] = []

    def group(path: Path, size: int) -> Path:
        path.mkdir()
        made.append(path)
        (path / "cpu.cfs_period_us").write_text(str(PERIOD))
        (path / "cpu.cfs_quota_us").write_text(str(size * QUOTA))
        return path

    try:
        machine = group(home / f"sparring-{stack.launcher.pid}", cores)
        for process in stack.launcher.children():
            size = learner_threads if title(process) == "learner" else 1
            own = group(machine / str(process.pid), size)
            (own / "cgroup.procs").write_text(str(process.pid))
            for thread in process.threads() if size > 1 else ():
                _move(str(thread.id), group(own / str(thread.id), 1))
        yield
    finally:
        for path in reversed(made):
            for task in (path / "tasks").read_text().split():
                _move(task, home)
            path.rmdir()


def _move(thread: str, group: Path) -> None:
    with contextlib.suppress(ProcessLookupError):
        (group / "tasks").write_text(thread)
