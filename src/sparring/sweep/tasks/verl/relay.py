"""Carries the connections of a job's code to the servers that the user named, and to no others.

Rewards and tools often read a server's failure as a wrong answer. The relay notes the failure, so
that the sample is left unscored.
"""

import asyncio
import contextlib
import json
import re
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from sparring.errors import InputError, SparringError, quoted
from sparring.sweep.sandbox.doorway import Doorway, doorway

Address = tuple[str, int]

CONNECT_SECONDS, BLOCK = 10, 2**16
DEFAULT_PORTS = {"http": 80, "https": 443}
REQUEST = re.compile(rb"(GET|POST|PUT|PATCH|DELETE|HEAD) ")
STATUS_LINE = b"HTTP/1."
UNAVAILABLE = re.compile(rb"HTTP/1\.[01] (401|429|50[0234])")


def server_address(text: str) -> Address:
    with contextlib.suppress(ValueError):
        parts = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        port = parts.port or DEFAULT_PORTS.get(parts.scheme)
        if parts.hostname and port:
            return _address(parts.hostname, port)
    raise InputError(f"--allow-server takes HOST:PORT or a URL, not {quoted(text)}")


def _address(host: str, port: int) -> Address:
    return "127.0.0.1" if host.lower() == "localhost" else host.lower(), port


class Relay:
    """A connection begins with a line of JSON: the token, a process's id, a host and a port."""

    def __init__(self, servers: Sequence[Address]) -> None:
        self.token = secrets.token_hex(16)
        self._servers = servers
        self._failures = defaultdict[int, dict[Address, str]](dict)  # by process; each's latest
        self._connections: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def listening(self, home: Path) -> AsyncIterator[Doorway]:
        with doorway(home) as door:
            servers = [await asyncio.start_server(self._accept, sock=s) for s in door.listeners]
            try:
                yield door
            finally:
                for server in servers:
                    server.close()
                for connection in self._connections:
                    connection.cancel()
                await asyncio.gather(*self._connections, return_exceptions=True)

    async def check(self) -> None:
        for address in self._servers:
            _, writer = await _connect(address)
            writer.close()

    def take_failure(self, process: int) -> str:
        """Of its calls since this was last asked. One that a retry mended does not count."""
        return next(filter(None, self._failures.pop(process, {}).values()), "")

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError, TypeError):
            token, process, host, port = json.loads(await reader.readline())
            if secrets.compare_digest(token, self.token):
                await self._join(process, _address(str(host), int(port)), reader, writer)

    async def _join(
        self,
        process: int,
        address: Address,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        name, has_answered = f"{address[0]:.200}:{address[1]}", False

        def note(failure: str) -> None:
            self._failures[process][address] = failure

        def on_sent(data: bytes) -> None:
            nonlocal has_answered
            if not has_answered or REQUEST.match(data):
                has_answered = False
                note(f"{name} did not answer")

        def on_received(data: bytes) -> None:
            nonlocal has_answered
            if has_answered and not data.startswith(STATUS_LINE):
                return  # an error's body may come apart from its head
            has_answered, status = True, UNAVAILABLE.match(data)
            note(f"{name} answered {status[1].decode()}" if status else "")

        if address not in self._servers:
            return note(f"it called {name}; to allow that, give --allow-server {name}")
        try:
            from_server, to_server = await _connect(address)
        except SparringError as error:
            return note(str(error))
        with contextlib.closing(to_server):
            note("")
            writer.write(b"+")
            await asyncio.gather(
                _forward(reader, to_server, on_sent), _forward(from_server, writer, on_received)
            )
        return None


async def _connect(address: Address) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await asyncio.open_connection(*address)
    except OSError as error:
        cause = "it refuses" if isinstance(error, ConnectionRefusedError) else error.strerror
        raise SparringError(
            f"cannot reach {address[0]}:{address[1]}: {cause or 'it does not answer'}"
        ) from None


async def _forward(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, on_data: Callable[[bytes], None]
) -> None:
    try:
        while data := await source.read(BLOCK):
            on_data(data)
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except OSError:
        sink.close()
