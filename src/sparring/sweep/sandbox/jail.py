"""Runs commands inside the walls, with caps on time, output, processes and memory."""

import asyncio
import contextlib
import os
import re
import resource
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from sparring.core.machine import cores
from sparring.llm.linux import processes_by_parent
from sparring.sweep.sandbox.walls import Cell, Walls

MAX_OUTPUT_MB = 64
KEPT_BYTES = 64 * 1024  # from each end of each stream
LONGEST_LINE = 64 * 2**20
ROUND_SECONDS, LAUNCH_SECONDS = 0.1, 0.02


@dataclass
class Output:
    head: bytes = b""
    tail: bytes = b""
    size: int = 0

    def add(self, data: bytes) -> None:
        self.head += data[: KEPT_BYTES - len(self.head)]
        self.tail = (self.tail + data)[-KEPT_BYTES:]
        self.size += len(data)

    def ending(self, characters: int = 2000) -> str:
        return self.tail.decode(errors="replace")[-characters:]


@dataclass
class Outcome:
    code: int = 0
    breach: str = ""  # the cap that it was stopped at, as in "timed out after 20s"
    seconds: float = 0
    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)

    def last_words(self) -> str:
        lines = self.stderr.ending().strip().splitlines()
        if self.breach or not lines:
            return self.breach or f"exit status {self.code}"
        places = re.findall(r'File ".*?([^/"]+)", (line \d+)', "\n".join(lines))
        return lines[-1][:300] + (f" ({', '.join(places[-1])})" if places else "")


class Jail:
    def __init__(self, walls: Walls) -> None:
        self.walls = walls
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # each open episode holds several
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._census = (0.0, dict[int, list[tuple[int, int]]]())
        self._launches = asyncio.Semaphore(max(cores() - 1, 1))
        self._counting = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def started(
        self, cell: Cell, words: Sequence[str], stdin: int = DEVNULL
    ) -> AsyncIterator[Process]:
        """Afterwards neither it nor any descendant is alive."""
        # Replies come in bursts, and a burst of launches would take the cores from the event loop.
        await self._launches.acquire()
        asyncio.get_running_loop().call_later(LAUNCH_SECONDS, self._launches.release)
        process = await asyncio.create_subprocess_exec(
            *self.walls.command(cell, words),
            cwd=cell.workspace,
            env=self.walls.variables(cell),
            stdin=stdin,
            stdout=PIPE,
            stderr=PIPE,
            limit=LONGEST_LINE if stdin == PIPE else KEPT_BYTES,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            self._end(process)
            await process.communicate()

    async def run(self, cell: Cell, words: Sequence[str], seconds: float) -> Outcome:
        outcome = Outcome()

        def stop(breach: str) -> None:
            outcome.breach = outcome.breach or breach
            self._end(process)

        async def collect(stream: asyncio.StreamReader | None, output: Output) -> None:
            while stream and (data := await stream.read(2**20)):
                output.add(data)
                if output.size > MAX_OUTPUT_MB * 2**20:
                    stop(f"wrote over {MAX_OUTPUT_MB} MB of output")

        async def patrol() -> None:
            while (left := began + seconds - time.monotonic()) > 0:
                await asyncio.sleep(min(left, ROUND_SECONDS))
                if breach := await self._excess(process.pid):
                    return stop(breach)
            return stop(f"timed out after {seconds:g}s")

        async with self.started(cell, words) as process, asyncio.TaskGroup() as group:
            began = time.monotonic()
            guard = group.create_task(patrol())
            group.create_task(collect(process.stdout, outcome.stdout))
            group.create_task(collect(process.stderr, outcome.stderr))
            outcome.code = await process.wait()
            guard.cancel()
        outcome.seconds = round(time.monotonic() - began, 3)
        return outcome

    def _end(self, process: Process) -> None:
        # Bubblewrap's group holds the first process of the namespace, which takes the rest along.
        number = signal.SIGKILL if self.walls.kind == "bubblewrap" else signal.SIGTERM
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)

    async def _excess(self, root: int) -> str:
        """The kernel's own limit on processes counts all of a user's, and none of root's."""
        async with self._counting:
            if time.monotonic() > self._census[0] + ROUND_SECONDS:
                children = await asyncio.to_thread(processes_by_parent)
                self._census = (time.monotonic(), children)
        family, caps = [(root, 0)], self.walls.settings
        for member, _ in family:
            family += self._census[1].get(member, [])
            if len(family) > caps.processes:
                return f"started over {caps.processes} processes"
        over = sum(size for _, size in family) > caps.memory_mb * 2**20
        return f"used over {caps.memory_mb} MB of memory" if over else ""
