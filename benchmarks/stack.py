"""A real `sparring train`, watched from outside."""

import contextlib
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.table import Row

SPARRING = [sys.executable, "-m", "sparring_cli"]
MEMORY_TARGET = 3e9


class Stack:
    def __init__(self, run: Path, *flags: str) -> None:
        command = [*SPARRING, "train", "xiangqi", "--run", str(run), "--port", "0", *flags]
        self.launcher = psutil.Popen(command, stdout=subprocess.DEVNULL)
        self.peak_memory = 0
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def processes(self) -> list[psutil.Process]:
        return [self.launcher, *self.launcher.children(recursive=True)]

    def cpu_seconds(self, *names: str) -> float:
        """Of the children with one of these words on their command line, and of theirs."""
        named = (p for p in self.launcher.children() if any(n in _title(p) for n in names))
        return float(sum(sum(process.cpu_times()[:4]) for process in named))

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        processes = self.processes()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        try:
            yield
        finally:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

    def memory_row(self) -> Row:
        figure, met = f"{self.peak_memory / 1e9:.2f} GB", self.peak_memory < MEMORY_TARGET
        return Row("Peak resident memory, all processes summed", figure, "", "under 3 GB", met)

    def _watch_memory(self) -> None:
        while self.launcher.is_running():
            with contextlib.suppress(psutil.NoSuchProcess):
                total = sum(process.memory_info().rss for process in self.processes())
                self.peak_memory = max(self.peak_memory, total)
            time.sleep(1)


def _title(process: psutil.Process) -> str:
    words = process.cmdline()
    return words[words.index("serve") + 1] if "serve" in words else Path(words[0].split()[0]).name
