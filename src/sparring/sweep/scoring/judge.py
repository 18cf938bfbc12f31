"""A proxy between a verifier and its LLM judge.

Verifiers read a judge's error as "no". The proxy records the error, so that the sample is left
unscored. It also keeps the judge's key outside the sandbox, and retries transient errors.
"""

import contextlib
import os
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from sparring.errors import SparringError
from sparring.llm.http import HttpClient
from sparring.sweep.sandbox.doorway import Doorway, doorway
from sparring.sweep.settings import JudgeSettings

RETRIES = 3  # more would outlast the verifier


@dataclass
class JudgeProxy:
    """One verifier's access to the judge."""

    doorway: Doorway
    variables: dict[str, str]
    failure: str = ""
    unanswered: int = 0  # requests that the verifier gave up on, or was still waiting for


@contextlib.asynccontextmanager
async def judge_proxy(
    judge: JudgeSettings, http: HttpClient, home: Path
) -> AsyncIterator[JudgeProxy]:
    token, key = secrets.token_hex(16), os.environ.get("MOCK_API_KEY", "")

    async def relay(request: web.BaseRequest) -> web.Response:
        prefix = f"/{token}/v1/"
        if not request.path.startswith(prefix) or ".." in request.path:
            return web.Response(status=404)
        try:
            if not judge.url:
                raise SparringError("the verifier asks a judge; set MOCK_API_BASE")
            url = f"{judge.url.rstrip('/')}/{request.path.removeprefix(prefix)}"
            body = await request.content.read() or None
            state.unanswered += 1
            reply = await http.call(url, body, key=key, retries=RETRIES)
            if request.transport:
                state.unanswered -= 1
            return web.json_response(reply)
        except SparringError as error:
            state.failure = str(error)
            return web.json_response({"error": {"message": "the judge failed"}}, status=400)

    runner = web.ServerRunner(web.Server(relay, access_log=None), shutdown_timeout=0.1)
    with doorway(home) as door:
        base = f"http://127.0.0.1:{door.port}/{token}/v1"
        named = {"MOCK_MODEL_NAME": judge.model} if judge.model else {}
        state = JudgeProxy(door, {"MOCK_API_BASE": base, "MOCK_API_KEY": "unused", **named})
        await runner.setup()
        try:
            for listener in door.listeners:
                await web.SockSite(runner, listener).start()
            yield state
            if state.unanswered and not state.failure:
                state.failure = "the judge did not answer in time"
        finally:
            await runner.cleanup()
