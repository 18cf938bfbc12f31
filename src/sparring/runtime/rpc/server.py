"""The one gRPC server factory: health, reflection, access and metrics."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from sparring.runtime.access import Access, read_access
from sparring.runtime.rpc.channel import ALIVE, MESSAGE_LIMITS
from sparring.runtime.rpc.handlers import Gate, Slots, handler_of
from sparring.runtime.rpc.listener import Listener, free_port

THREADS, MAX_CALLS = 64, 1024
MAX_WATCHERS = 8  # each holds a thread; so do reflection's streams and health's
OPTIONS = [
    *MESSAGE_LIMITS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_connection_age_ms", 5000),  # clients then look the name up, and find new replicas
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
    ("grpc.keepalive_permit_without_calls", 1),
]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Server:
    address: str  # where others reach it
    set_healthy: Callable[[], None]


@contextlib.contextmanager
def serving(service: ServiceDescriptor, servicer: object, listener: Listener) -> Iterator[Server]:
    """Serve the servicer's methods of the RPCs' names. Health is NOT_SERVING until it is set."""
    access = read_access()
    server = grpc.server(
        ThreadPoolExecutor(THREADS),
        interceptors=[Gate(access)] if access.token else [],
        options=OPTIONS,
        maximum_concurrent_rpcs=MAX_CALLS,
    )
    checks = health.HealthServicer(experimental_non_blocking=False)
    names = [service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    _add(server, service, servicer)
    _add(server, health_pb2.DESCRIPTOR.services_by_name["Health"], _Health(checks))
    mirror: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]
    _add(server, mirror, reflection.ReflectionServicer(names))

    def set_health(status: int, names: tuple[str, ...] = ("", service.full_name)) -> None:
        for name in names:
            checks.set(name, status)

    set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
    set_health(health_pb2.HealthCheckResponse.SERVING, (ALIVE,))
    listener.check_guarded(access)
    address = listener.reached_at(_listen(server, listener, access))
    with _metrics(listener, access):
        server.start()
        log.info("listening on %s", address, extra={"address": address})
        try:
            yield Server(address, lambda: set_health(health_pb2.HealthCheckResponse.SERVING))
        finally:
            checks.enter_graceful_shutdown()
            server.stop(grace=1).wait()


class _Health:
    def __init__(self, checks: health.HealthServicer) -> None:
        self.Check, self.Watch = checks.Check, checks.Watch


def _add(server: grpc.Server, service: ServiceDescriptor, servicer: object) -> None:
    watchers = Slots(MAX_WATCHERS, "watchers")
    handlers = {
        method.name: handler_of(method, getattr(servicer, method.name), watchers)
        for method in service.methods
        if hasattr(servicer, method.name)
    }
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(service.full_name, handlers)]
    )
    server.add_registered_method_handlers(service.full_name, handlers)  # a quicker path to them


def _listen(server: grpc.Server, listener: Listener, access: Access) -> int:
    free_port(listener)  # gRPC's own failure does not say why
    if not access.server_context():
        return server.add_insecure_port(listener.bound(listener.port))
    pair = Path(access.key).read_bytes(), Path(access.certificate).read_bytes()
    return server.add_secure_port(
        listener.bound(listener.port), grpc.ssl_server_credentials([pair])
    )


def _metrics(listener: Listener, access: Access) -> contextlib.AbstractContextManager[object]:
    if listener.metrics_port is None:
        return contextlib.nullcontext()
    from sparring.runtime.metrics_server import serving_metrics  # imports uvicorn

    return serving_metrics(Listener(listener.host, listener.metrics_port), access)
