"""A service's /metrics, for Prometheus."""

import contextlib
import logging
from collections.abc import Iterator

from prometheus_client import disable_created_metrics, make_asgi_app
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from sparring.runtime.access import Access
from sparring.runtime.http_server import MAX_BODY_BYTES, RequireToken, serving_http
from sparring.runtime.rpc.listener import Listener

log = logging.getLogger(__name__)


@contextlib.contextmanager
def serving_metrics(listener: Listener, access: Access) -> Iterator[str]:
    """Yields the URL to scrape."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    app = Starlette(
        routes=[
            Route("/metrics", RequireToken(make_asgi_app(), access)),
            Route("/{other:path}", PlainTextResponse("the metrics are at /metrics\n", 404)),
        ],
        max_body_size=MAX_BODY_BYTES,
    )
    with serving_http(app, listener, "--metrics-port") as url:
        log.info("metrics at %s/metrics", url)
        yield f"{url}/metrics"
