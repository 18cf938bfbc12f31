"""A sandboxed process under the job's own Python, which loads its code once and runs its calls."""

import asyncio
import contextlib
import itertools
import json
import os
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from sparring.errors import InputError, SparringError
from sparring.sweep.sandbox.policy import GUEST, ExecSpec
from sparring.sweep.sandbox.runner import CapturedStream, Running, Sandbox
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.verl.job_code import JobCode
from sparring.sweep.tasks.verl.relay import Relay, server_address

GRACE_SECONDS = 30  # after which a worker has failed to enforce its own timeout
MAX_LOG_BYTES = 16 * 2**20
READ_ONLY = "OSError: [Errno 30]"
ADVICE = {  # for errors that come of the sandbox, by how they begin
    "ModuleNotFoundError": "give the job's own interpreter with --python",
    "FileNotFoundError": "if the file exists, add it to verl.readable",
    "PermissionError": "add the file to verl.readable",
    "UnsetVariableError": "add that name to verl.variables",
    READ_ONLY: "it can write only in its working folder and in HOME",
}

# A call's `result`; or that it `raised`, or the process was `lost`. And any `server_failure`.
Reply = dict[str, Any]
Ask = Callable[[dict[str, Any]], Awaitable[Reply]]


class Worker:
    """Calls run in lanes: lasting forks of the worker, which each serve one session at a time. So
    a call that hangs or crashes takes no other along, and an episode's tools keep their state."""

    def __init__(self, process: Running, relay: Relay, settings: SweepSettings) -> None:
        self.loaded: Any = None  # what the code said of itself
        self._process, self._relay = process, relay
        self._seconds = settings.verl.timeout
        self._room = asyncio.Semaphore(settings.sandbox.processes)
        self._new_lanes, self._idle_lanes = itertools.count(), list[int]()
        self._waiting: dict[int, asyncio.Future[Reply]] = {}
        self._printed = CapturedStream()
        self._has_ended = False

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[Ask]:
        async with self._room:
            lane = self._idle_lanes.pop() if self._idle_lanes else next(self._new_lanes)
            try:
                yield lambda request: self._ask(lane, request, self._seconds + GRACE_SECONDS)
            finally:
                if lane not in self._waiting:  # or its late reply would go to another session
                    self._idle_lanes.append(lane)

    async def load(self, order: dict[str, Any], what: str, seconds: float) -> None:
        try:
            reply = await self._ask(-1, order, seconds)
        except SparringError as error:
            raise InputError(f"cannot load {what}: {error}") from None
        if "raised" in reply:
            cause = reply["server_failure"] or with_advice(reply["raised"])
            raise InputError(f"cannot load {what}: {cause}")
        self.loaded = reply["result"]

    async def read_replies(self) -> None:
        assert self._process.stdout
        with contextlib.suppress(ValueError):
            while line := await self._process.stdout.readline():
                lane, reply = json.loads(line)
                if (future := self._waiting.pop(lane)).cancelled():
                    continue
                future.set_result(reply)
        self._has_ended = True
        await asyncio.sleep(0.1)  # for its last words
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(self._ended())

    async def read_printed(self, log: Path | None) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(2**16):
            self._printed.add(data)
            if log and self._printed.size < MAX_LOG_BYTES:
                with log.open("ab") as file:
                    file.write(data)

    async def _ask(self, lane: int, request: dict[str, Any], seconds: float) -> Reply:
        if self._has_ended:
            raise self._ended()
        assert self._process.stdin
        future = self._waiting[lane] = asyncio.get_running_loop().create_future()
        self._process.stdin.write(json.dumps([lane, request]).encode() + b"\n")
        try:
            reply: Reply = await asyncio.wait_for(future, seconds)
        except TimeoutError:
            raise SparringError(f"the job's code did not answer in {seconds:g}s") from None
        return reply | {"server_failure": self._relay.take_failure(reply["process"])}

    def _ended(self) -> SparringError:
        last_line = self._printed.tail_text(300).strip().rpartition("\n")[2]
        return SparringError(f"the process of the job's code ended: {last_line or 'no message'}")


def with_advice(raised: str) -> str:
    advice = next((text for start, text in ADVICE.items() if raised.startswith(start)), "")
    return f"{raised}; {advice}" if advice else raised


@contextlib.asynccontextmanager
async def started_worker(
    code: JobCode, settings: SweepSettings, sandbox: Sandbox, folder: Path, log: Path | None = None
) -> AsyncIterator[Worker]:
    """`folder` is empty, and is all that the worker can write."""
    policy, verl = sandbox.policy, settings.verl
    home, workspace = folder / "home", folder / "workspace"
    home.mkdir()
    workspace.mkdir()
    relay = Relay([*map(server_address, verl.servers)])
    await relay.check()
    named = [Path(name).expanduser().resolve() for name in verl.readable]
    _link_into(workspace, named, Path(verl.folder).expanduser().resolve())
    variables = {name: os.environ[name] for name in verl.variables}
    variables |= {"PYTHONPATH": str(GUEST), "PYTHONDONTWRITEBYTECODE": "1"}
    async with relay.listening(home) as door:
        spec = ExecSpec(workspace, home, sorted({*code.readable, *named}), variables, door.port)
        words = door.leading_out(policy, [policy.python, "-m", "verl_job.lanes"])
        async with sandbox.started(spec, words, PIPE) as process:
            worker = Worker(process, relay, settings)
            jobs = (worker.read_replies(), worker.read_printed(log))
            readers = [asyncio.create_task(job) for job in jobs]
            order = code.order | {"modules": code.modules, "fallbacks": code.fallbacks}
            order |= {"port": door.port, "token": relay.token, "seconds": verl.timeout}
            try:
                await worker.load(order, code.what, settings.sandbox.builder_timeout)
                yield worker
            finally:
                for reader in readers:
                    reader.cancel()
                await asyncio.gather(*readers, return_exceptions=True)


def _link_into(workspace: Path, paths: list[Path], job_folder: Path) -> None:
    """So that code which opens them by a relative path finds them."""
    for path in sorted(paths):
        if path == job_folder:
            return _link_into(workspace, list(path.iterdir()), job_folder)
        if path.is_relative_to(job_folder):
            link = workspace / path.relative_to(job_folder)
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
    return None
