"""A program that works when it is told to, so that it can take turns with its peers."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from benchmarks.meter import Meter

# As the services set it, and by variables, which serve any release.
KEPT_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_TOP_PAD_": str(4 * 2**20),
}


class Taker:
    """The script reads a turn's seconds on each line, and answers with `[work, seconds]`."""

    def __init__(self, script: str, argument: object, variables: Mapping[str, str]) -> None:
        self.meter = Meter()
        command = [sys.executable, "-P", str(Path(__file__).with_name(script)), str(argument)]
        pipe, env = subprocess.PIPE, {**variables, **KEPT_MEMORY}
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, text=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def begin(self, seconds: float) -> None:
        assert self._process.stdin
        print(seconds, file=self._process.stdin, flush=True)

    def end(self) -> None:
        assert self._process.stdout
        work, seconds = json.loads(self._process.stdout.readline())
        self.meter.work += work
        self.meter.seconds += seconds


def take_turn(seconds: float, *takers: Taker) -> None:
    """Side by side. A turn of 0 seconds only waits until they are ready."""
    for taker in takers:
        taker.begin(seconds)
    for taker in takers:
        taker.end()
