"""Serves an ASGI app with uvicorn, on a thread, with the same token and TLS as gRPC."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Iterator, Sequence

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from sparring.runtime.access import Access, read_access
from sparring.runtime.rpc.listener import Listener, free_port

MAX_BODY_BYTES, MAX_CONNECTIONS, IDLE_SECONDS = 2**18, 64, 30
GRACE_SECONDS = 1  # for requests that are being answered when the server stops

log = logging.getLogger(__name__)


class RequireToken:
    """Middleware that answers 401 unless the request has the bearer token, if there is one."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if not self._access.admits(Headers(scope=scope).get("Authorization", "")):
            challenge = {"WWW-Authenticate": "Bearer"}
            app = PlainTextResponse("this needs the bearer token\n", 401, challenge)
        await app(scope, receive, send)


@contextlib.contextmanager
def serving_http(
    app: ASGIApp, listener: Listener, flag: str, headers: Sequence[tuple[str, str]] = ()
) -> Iterator[str]:
    """Yields the URL. `flag` is named if the port is taken; every response has the `headers`."""
    with _listening(listener, flag) as listening:
        tls, port = read_access().server_context(), listening.getsockname()[1]
        config = uvicorn.Config(
            _logging_failures(app),
            # Left to itself, uvicorn chooses these by what is installed and by the environment.
            http=_Connection,
            loop="asyncio",
            ws="none",
            workers=1,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            headers=list(headers),
            ssl_context_factory=(lambda *_: tls) if tls else None,
            # Bounds the requests that are still running after their clients have gone.
            limit_concurrency=MAX_CONNECTIONS + 1,
            timeout_graceful_shutdown=GRACE_SECONDS,
            # It would log every poll and scrape, and a traceback for a request cut off by Ctrl-C.
            log_config=None,
            log_level="critical",
        )
        config.load()  # here, so that the caller gets any failure
        server = uvicorn.Server(config)
        # Off the main thread uvicorn leaves signals alone. Its workers inherit `daemon`, so a
        # long search cannot keep the process alive.
        thread = threading.Thread(target=server.run, args=([listening],), name="http", daemon=True)
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://{listener.reached_at(port)}"
        finally:
            server.should_exit = True
            thread.join(5 * GRACE_SECONDS)


def _listening(listener: Listener, flag: str) -> socket.socket:
    """Bound before uvicorn starts, so that the port is known and early clients are queued."""
    listening = socket.create_server(
        (listener.host, free_port(listener, flag)),
        family=listener.family,
        dualstack_ipv6=listener.host == "::" and socket.has_dualstack_ipv6(),
    )
    # asyncio does not set it on such a socket, and a body would wait 40 ms behind its headers.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listening


def _logging_failures(app: ASGIApp) -> ASGIApp:
    async def logged(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except Exception:
            log.exception("%r failed", scope["path"])
            raise

    return logged


class _Connection(H11Protocol):
    """Adds the two limits that uvicorn lacks.

    uvicorn accepts any number of connections, and times one only between requests. A client that
    sent nothing, or half a request, would hold its place for ever.
    """

    _idle_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()
        if len(self.connections) > MAX_CONNECTIONS:
            self.connections.discard(self)
            transport.abort()

    def data_received(self, data: bytes) -> None:
        self._restart_timer()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._restart_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def shutdown(self) -> None:
        if self._is_answering():
            super().shutdown()
        else:
            self.transport.abort()  # closing TLS politely would wait for the client

    def _is_answering(self) -> bool:
        """Whether the client is waiting for us, and not we for the client."""
        cycle = self.cycle
        return bool(cycle) and not (
            cycle.more_body or cycle.response_complete or self.flow.write_paused
        )

    def _restart_timer(self) -> None:
        self._stop_timer()
        if self in self.connections:
            self._idle_timer = self.loop.call_later(IDLE_SECONDS, self._on_idle)

    def _stop_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    def _on_idle(self) -> None:
        if self._is_answering():
            self._restart_timer()
        else:
            self.transport.abort()
