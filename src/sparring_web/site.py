"""The page's server: who may ask, and what answers."""

import contextlib
import functools
import inspect
import json
import logging
import math
import mimetypes
import re
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sparring import errors
from sparring.runtime.access import Access, read_access
from sparring.runtime.rpc.http import Reply, Request, serving_http
from sparring.runtime.rpc.listener import Listener
from sparring_web.catalog import Catalog
from sparring_web.names import escaped
from sparring_web.watchers import Watchers

STATIC = Path(__file__).parent / "static"
LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
KINDS = {".js": "text/javascript"}  # whatever the system's table says
STATUSES: dict[type[Exception], HTTPStatus] = {  # the most specific first
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.InputError: HTTPStatus.BAD_REQUEST,
    errors.LimitError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.SparringError: HTTPStatus.SERVICE_UNAVAILABLE,
    OSError: HTTPStatus.SERVICE_UNAVAILABLE,
}

log = logging.getLogger(__name__)


class Site:
    def __init__(self, catalog: Catalog, access: Access, names: Sequence[str]) -> None:
        self._catalog, self._access = catalog, access
        self.watchers = Watchers(catalog.roots)
        self._names = {name.lower() for name in (*LOCAL_NAMES, *names)}
        self._files = {f"/{path.name}": path for path in STATIC.iterdir()}
        self._files["/"] = STATIC / "index.html"

    def answer(self, request: Request) -> Reply:
        path = request.target.partition("?")[0]
        if refusal := self._refusal(request, path):
            return _error(HTTPStatus.FORBIDDEN, refusal)
        if request.method == "GET" and (file := self._files.get(path)):
            kind = KINDS.get(file.suffix) or mimetypes.guess_type(file)[0]
            return Reply(HTTPStatus.OK, file.read_bytes(), f"{kind}; charset=utf-8", HEADERS)
        if request.method != "POST" or not path.startswith("/api/"):
            return _error(HTTPStatus.NOT_FOUND, "there is no such page")
        if not self._access.admits(request.headers.get("Authorization", "")):
            return _error(HTTPStatus.UNAUTHORIZED, "this needs the token")
        return self._call(path.removeprefix("/api/"), request.body)

    def _refusal(self, request: Request, path: str) -> str:
        """Any site that the user visits can aim a request here, or point its own name here."""
        host, headers = request.headers.get("Host", "").lower(), request.headers
        if re.sub(r":[0-9]*$", "", host) not in self._names:
            return f"this page is not served as {errors.quoted(host)}; allow it with --allow-host"
        foreign = headers.get("Origin", f"//{host}").lower().partition("//")[2] != host
        linked = request.method == "GET" and path == "/"
        if foreign or (headers.get("Sec-Fetch-Site", "none").endswith("-site") and not linked):
            return "requests from another origin are refused"
        return ""

    def _call(self, name: str, body: bytes) -> Reply:
        try:
            if not (method := self._methods.get(name)):
                raise errors.NotFoundError(f"there is no call {errors.quoted(name)}")
            (parameter,) = inspect.signature(method).parameters.values()
            try:
                asked = parameter.annotation.model_validate_json(body)
            except ValidationError as error:
                flaw = error.errors()[0]
                raise errors.InputError(
                    f"{'.'.join(map(str, flaw['loc']))}: {flaw['msg']}"
                ) from None
            return _json(HTTPStatus.OK, method(asked))
        except (errors.SparringError, OSError) as error:
            return _error(
                next(s for kind, s in STATUSES.items() if isinstance(error, kind)), str(error)
            )
        except Exception as error:
            log.exception("%s failed", name)
            return _error(HTTPStatus.INTERNAL_SERVER_ERROR, repr(error))

    @functools.cached_property
    def _methods(self) -> dict[str, Callable[[Any], Any]]:
        """Imported at the first call, so that a run whose page nobody opens pays nothing."""
        from sparring_web import holdem, opponents, runs, sweeps, xiangqi

        catalog, loaded = self._catalog, opponents.Opponents()
        parts = {
            "run": runs.Runs(catalog, self.watchers),
            "xiangqi": xiangqi.Xiangqi(catalog, loaded),
            "holdem": holdem.Table(catalog, loaded),
            "sweep": sweeps.Sweeps(catalog),
        }
        return {"page/watch": self.watchers.watch, "page/leave": self.watchers.leave} | {
            f"{prefix}/{name}": method
            for prefix, part in parts.items()
            for name, method in inspect.getmembers(part, inspect.ismethod)
            if not name.startswith("_")
        }


def _json(status: HTTPStatus, value: object) -> Reply:
    return Reply(status, json.dumps(_plain(value)).encode(), "application/json", HEADERS)


def _plain(value: object) -> object:
    """A browser can parse no NaN, and can put no undecoded byte of a name in a link."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return escaped(value) if isinstance(value, str) else value


def _error(status: HTTPStatus, message: str) -> Reply:
    return _json(status, {"error": message})


@contextlib.contextmanager
def serving_page(
    folders: Sequence[Path], listener: Listener, names: Sequence[str] = (), flag: str = "--port"
) -> Iterator[str]:
    """Yields its URL."""
    access = read_access()
    own = listener.reached_at(0).removesuffix(":0")
    site = Site(Catalog(folders), access, [own, *names])
    with serving_http(listener, access, site.answer, flag) as url:
        listener.warn_if_open(access)
        try:
            yield url
        finally:
            site.watchers.close()
