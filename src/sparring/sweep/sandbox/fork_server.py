"""Starts commands under Landlock, through the server in `landlock_reaper`."""

import asyncio
import contextlib
import functools
import io
import json
import os
import signal
import socket
import subprocess
import weakref
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

from sparring.errors import SparringError
from sparring.runtime.processes.reaper import with_reaper
from sparring.sweep.sandbox import landlock_reaper

KILLED = 128 + signal.SIGKILL


@dataclass
class ForkedProcess:
    """As much of `asyncio.subprocess.Process` as a sandbox needs."""

    pid: int  # of its reaper
    stdin: asyncio.WriteTransport | None
    stdout: StreamReader
    stderr: StreamReader
    control: StreamWriter
    status: "asyncio.Task[bytes]"

    async def wait(self) -> int:
        """Until neither it nor any descendant is alive."""
        return int(await asyncio.shield(self.status) or KILLED)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self.control.write_eof()


class ForkServer:
    def __init__(self) -> None:
        self._orders, theirs = socket.socketpair()
        with theirs:
            words = with_reaper([], landlock_reaper.__name__)
            variables = {"LANG": "C.UTF-8"}  # and none of the user's, which may hold keys
            process = subprocess.Popen(
                words, stdin=theirs.fileno(), env=variables, start_new_session=True
            )
        weakref.finalize(self, _stop, self._orders, process)

    @contextlib.asynccontextmanager
    async def started(
        self, order: Mapping[str, object], *, piped_input: bool, limit: int
    ) -> AsyncIterator[ForkedProcess]:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as kept, contextlib.ExitStack() as sent:
            ours, theirs = socket.socketpair()
            kept.enter_context(ours)
            descriptors = [sent.enter_context(theirs).fileno()]

            def pipe(mode: str) -> object:
                ends = os.pipe()
                own, other = ends if mode == "rb" else reversed(ends)
                descriptors.append(other)
                sent.callback(os.close, other)
                return kept.enter_context(io.FileIO(own, mode))

            if not (inlet := piped_input and pipe("wb")):
                descriptors.append(sent.enter_context(io.FileIO(os.devnull)).fileno())
            outlets, stdin = [pipe("rb"), pipe("rb")], None
            with contextlib.suppress(ConnectionError):  # a dead server gives no process id below
                socket.send_fds(self._orders, [b"."], descriptors)
            sent.close()
            if inlet:
                stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, inlet)
                kept.callback(stdin.close)
            stdout, stderr = streams = StreamReader(limit), StreamReader(limit)
            for stream, outlet in zip(streams, outlets, strict=True):
                protocol = functools.partial(asyncio.StreamReaderProtocol, stream)
                kept.callback((await loop.connect_read_pipe(protocol, outlet))[0].close)
            replies, control = await asyncio.open_unix_connection(sock=ours)
            kept.callback(control.close)
            if not (pid := await replies.readline()):
                raise SparringError("the sandbox could not start a process")
            control.write(json.dumps(order).encode() + b"\n")
            status = asyncio.create_task(replies.readline())
            process = ForkedProcess(int(pid), stdin, stdout, stderr, control, status)
            try:
                yield process
            finally:
                process.kill()
                await process.wait()


def _stop(orders: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    orders.close()
    process.kill()
    process.wait()
