"""Stands between a verifier and its LLM judge.

Verifiers read a judge's error as "no". Here the error is seen, so that the sample is left
unscored. The judge's key stays outside the sandbox, and passing errors are retried.
"""

import contextlib
import os
import secrets
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from sparring.errors import SparringError
from sparring.llm.http import Http
from sparring.sweep.settings import Judge

PATIENCE = 3  # retries; more would outlast the verifier


@dataclass
class Hearing:
    """One verifier's access to the judge."""

    port: int
    variables: dict[str, str]
    failure: str = ""


@contextlib.asynccontextmanager
async def hearing(judge: Judge, http: Http, door: Path) -> AsyncIterator[Hearing]:
    """Listens on a loopback port, and at the Unix socket `door`."""
    token, key = secrets.token_hex(16), os.environ.get("MOCK_API_KEY", "")

    async def relay(request: web.BaseRequest) -> web.Response:
        if not request.path.startswith(prefix := f"/{token}/v1/") or ".." in request.path:
            return web.Response(status=404)
        try:
            if not judge.url:
                raise SparringError("the verifier asks a judge; set MOCK_API_BASE")
            url = f"{judge.url.rstrip('/')}/{request.path.removeprefix(prefix)}"
            question = await request.content.read() or None
            reply = await http.call(url, question, key=key, retries=PATIENCE)
            return web.json_response(reply)
        except SparringError as error:
            state.failure = str(error)
            return web.json_response({"error": {"message": "the judge failed"}}, status=400)

    runner = web.ServerRunner(web.Server(relay, access_log=None), shutdown_timeout=0.1)
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        folder = os.open(door.parent, os.O_PATH)  # a socket's path has at most 107 bytes
        unix.bind(f"/proc/self/fd/{folder}/{door.name}")
        os.close(folder)
        port = tcp.getsockname()[1]
        base = f"http://127.0.0.1:{port}/{token}/v1"
        named = {"MOCK_MODEL_NAME": judge.model} if judge.model else {}
        state = Hearing(port, {"MOCK_API_BASE": base, "MOCK_API_KEY": "unused", **named})
        await runner.setup()
        try:
            for listener in (tcp, unix):
                await web.SockSite(runner, listener).start()
            yield state
        finally:
            await runner.cleanup()
