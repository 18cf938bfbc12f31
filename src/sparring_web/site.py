"""The page's Starlette app: the static files, and the API behind the token."""

import contextlib
import mimetypes
from collections.abc import Iterator, Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sparring.runtime.access import read_access
from sparring.runtime.http_server import MAX_BODY_BYTES, RequireToken, serving_http
from sparring.runtime.rpc.listener import Listener
from sparring_web.api import Api
from sparring_web.catalog import Catalog
from sparring_web.open_tabs import OpenTabs
from sparring_web.responses import ERROR_HANDLERS
from sparring_web.same_origin import SameOriginOnly

STATIC = Path(__file__).parent / "static"
HEADERS = (
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-cache"),
)


@contextlib.contextmanager
def serving_page(
    folders: Sequence[Path], listener: Listener, names: Sequence[str] = (), flag: str = "--port"
) -> Iterator[str]:
    """Yields its URL. `names` are host names that it answers to, besides its own and loopback's."""
    access, catalog = read_access(), Catalog(folders)
    tabs = OpenTabs(catalog.roots)
    mimetypes.add_type("text/javascript", ".js")  # whatever the system's table says
    own_name = listener.reached_at(0).removesuffix(":0")
    api, token = Api(catalog, tabs), Middleware(RequireToken, access)
    app = Starlette(
        routes=[
            Route("/api/{name:path}", api.respond, methods=["POST"], middleware=[token]),
            # Some installers link each file of a package to their cache.
            Mount("/", StaticFiles(directory=STATIC, html=True, follow_symlink=True)),
        ],
        middleware=[Middleware(SameOriginOnly, [own_name, *names])],
        exception_handlers=ERROR_HANDLERS,
        max_body_size=MAX_BODY_BYTES,
    )
    listener.check_guarded(access)
    with serving_http(app, listener, flag, HEADERS) as url:
        try:
            yield url
        finally:
            tabs.close()
