"""The one HTTP server factory, with the same TLS as gRPC's, and Prometheus's endpoint."""

import contextlib
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

import prometheus_client

from sparring.runtime.access import Access
from sparring.runtime.rpc.listener import Listener, free_port

MAX_BODY_BYTES, MAX_CONNECTIONS, TIMEOUT = 2**18, 64, 30


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    body: bytes
    kind: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(
        self, listener: Listener, tls: ssl.SSLContext | None, answer: Callable[[Request], Reply]
    ) -> None:
        self.address_family, self.answer, self._tls = listener.family, answer, tls
        self._free = threading.BoundedSemaphore(MAX_CONNECTIONS)
        super().__init__((listener.host, listener.port), _Handler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        if not self._free.acquire(blocking=False):
            return
        try:
            with contextlib.suppress(OSError):  # the client has gone, or does not speak TLS
                connection: socket.socket = request
                connection.settimeout(TIMEOUT)
                if self._tls:
                    connection = self._tls.wrap_socket(connection, server_side=True)
                with connection:
                    _Handler(connection, client_address, self)
        finally:
            self._free.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES:
            body = self.rfile.read(int(length))
            reply = self.server.answer(Request(self.command, self.path, self.headers, body))
        else:
            refusal = f"a request may have {MAX_BODY_BYTES} bytes"
            reply = Reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, refusal.encode())
        self.send_response(reply.status)
        basics = {"Content-Type": reply.kind, "Content-Length": str(len(reply.body))}
        for name, value in {**basics, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, *_: Any) -> None:
        """A line for each scrape or poll would bury the log."""


@contextlib.contextmanager
def serving_http(
    listener: Listener, access: Access, answer: Callable[[Request], Reply], flag: str = "--port"
) -> Iterator[str]:
    """Yields the server's URL."""
    free_port(listener, flag)
    tls = access.server_context()
    with _Server(listener, tls, answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://{listener.reached_at(server.server_address[1])}"
        finally:
            server.shutdown()


def answer_scrape(access: Access, request: Request) -> Reply:
    if not access.admits(request.headers.get("Authorization", "")):
        challenge = {"WWW-Authenticate": "Bearer"}
        return Reply(HTTPStatus.UNAUTHORIZED, b"this needs the bearer token\n", headers=challenge)
    if request.target.partition("?")[0] != "/metrics":
        return Reply(HTTPStatus.NOT_FOUND, b"the metrics are at /metrics\n")
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return Reply(HTTPStatus.OK, prometheus_client.generate_latest(), kind)
