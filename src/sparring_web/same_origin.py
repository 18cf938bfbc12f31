"""Keeps out the other sites that the user visits."""

import re
from collections.abc import Sequence

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from sparring.errors import quoted
from sparring_web.responses import error_response

LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")


class SameOriginOnly:
    """Middleware against DNS rebinding, by Host, and cross-site requests, by Origin.

    Starlette's `TrustedHostMiddleware` checks only the first, and cannot name `--allow-host`.
    """

    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app = app
        self._names = {name.lower() for name in (*LOCAL_NAMES, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope))
        app = error_response(403, refusal) if refusal else self._app
        await app(scope, receive, send)

    def _refusal(self, request: Request) -> str:
        host, headers = request.headers.get("Host", "").lower(), request.headers
        if re.sub(r":[0-9]*$", "", host) not in self._names:
            return f"this page is not served as {quoted(host)}; allow it with --allow-host"
        foreign = headers.get("Origin", f"//{host}").lower().partition("//")[2] != host
        linked = request.method == "GET" and request.scope["path"] == "/"
        if foreign or (headers.get("Sec-Fetch-Site", "none").endswith("-site") and not linked):
            return "requests from another origin are refused"
        return ""
