"""Runs commands under a sandbox policy, with limits on time, output, processes and memory."""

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

from sparring.runtime.machine import cores
from sparring.runtime.processes.linux import processes_by_parent
from sparring.sweep.sandbox.fork_server import ForkedProcess, ForkServer
from sparring.sweep.sandbox.policy import ExecSpec, SandboxPolicy

MAX_OUTPUT_MB = 64
KEPT_BYTES = 64 * 1024  # from each end of each stream
LONGEST_LINE = 64 * 2**20
POLL_SECONDS, LAUNCH_SECONDS = 0.1, 0.01

Running = Process | ForkedProcess


@dataclass
class CapturedStream:
    head: bytes = b""
    tail: bytes = b""
    size: int = 0

    def add(self, data: bytes) -> None:
        self.head += data[: KEPT_BYTES - len(self.head)]
        self.tail = (self.tail + data)[-KEPT_BYTES:]
        self.size += len(data)

    def tail_text(self, characters: int = 2000) -> str:
        return self.tail.decode(errors="replace")[-characters:]


@dataclass
class ExecResult:
    code: int = 0
    limit_hit: str = ""  # why we killed it, as in "timed out after 20s"
    seconds: float = 0
    stdout: CapturedStream = field(default_factory=CapturedStream)
    stderr: CapturedStream = field(default_factory=CapturedStream)

    def error_summary(self) -> str:
        lines = self.stderr.tail_text().strip().splitlines()
        if self.limit_hit or not lines:
            return self.limit_hit or f"exit status {self.code}"
        places = re.findall(r'File ".*?([^/"]+)", (line \d+)', "\n".join(lines))
        return lines[-1][:300] + (f" ({', '.join(places[-1])})" if places else "")


class Sandbox:
    def __init__(self, policy: SandboxPolicy) -> None:
        self.policy = policy
        # Each open episode holds several descriptors.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        self._process_table = (0.0, dict[int, list[tuple[int, int]]]())
        self._launches = asyncio.Semaphore(max(cores() - 1, 1))
        self._scanning = asyncio.Lock()
        self._fork_server = ForkServer() if policy.kind == "landlock" else None

    @contextlib.asynccontextmanager
    async def started(
        self, spec: ExecSpec, words: Sequence[str], stdin: int = DEVNULL
    ) -> AsyncIterator[Running]:
        """Afterwards neither it nor any descendant is alive."""
        # Replies come in bursts, and a burst of launches would take the cores from the event loop.
        await self._launches.acquire()
        asyncio.get_running_loop().call_later(LAUNCH_SECONDS, self._launches.release)
        limit = LONGEST_LINE if stdin == PIPE else KEPT_BYTES
        if server := self._fork_server:
            order = self.policy.landlock_order(spec, words)
            async with server.started(order, piped_input=stdin == PIPE, limit=limit) as forked:
                yield forked
            return
        process = await asyncio.create_subprocess_exec(
            *self.policy.command(spec, words),
            cwd=spec.workspace,
            env=self.policy.variables(spec),
            stdin=stdin,
            stdout=PIPE,
            stderr=PIPE,
            limit=limit,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            self._kill(process)
            await process.communicate()

    async def run(self, spec: ExecSpec, words: Sequence[str], seconds: float) -> ExecResult:
        result = ExecResult()

        def stop(limit_hit: str) -> None:
            result.limit_hit = result.limit_hit or limit_hit
            self._kill(process)

        async def collect(stream: asyncio.StreamReader | None, output: CapturedStream) -> None:
            while stream and (data := await stream.read(2**20)):
                output.add(data)
                if output.size > MAX_OUTPUT_MB * 2**20:
                    stop(f"wrote over {MAX_OUTPUT_MB} MB of output")

        async def enforce_limits() -> None:
            while (left := began + seconds - time.monotonic()) > 0:
                await asyncio.sleep(min(left, POLL_SECONDS))
                if limit_hit := await self._limit_hit(process.pid):
                    return stop(limit_hit)
            return stop(f"timed out after {seconds:g}s")

        async with self.started(spec, words) as process, asyncio.TaskGroup() as group:
            began = time.monotonic()
            limiter = group.create_task(enforce_limits())
            group.create_task(collect(process.stdout, result.stdout))
            group.create_task(collect(process.stderr, result.stderr))
            result.code = await process.wait()
            limiter.cancel()
        result.seconds = round(time.monotonic() - began, 3)
        return result

    def _kill(self, process: Running) -> None:
        if isinstance(process, ForkedProcess):
            process.kill()
            return
        # Bubblewrap's group holds the first process of the namespace, which takes the rest along.
        number = signal.SIGKILL if self.policy.kind == "bubblewrap" else signal.SIGTERM
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)

    async def _limit_hit(self, root: int) -> str:
        """The kernel's own limit on processes counts all of a user's, and none of root's."""
        async with self._scanning:
            if time.monotonic() > self._process_table[0] + POLL_SECONDS:
                children = await asyncio.to_thread(processes_by_parent)
                self._process_table = (time.monotonic(), children)
        tree, limits = [(root, 0)], self.policy.settings
        for pid, _ in tree:
            tree += self._process_table[1].get(pid, [])
            if len(tree) > limits.processes:
                return f"started over {limits.processes} processes"
        over = sum(size for _, size in tree) > limits.memory_mb * 2**20
        return f"used over {limits.memory_mb} MB of memory" if over else ""
