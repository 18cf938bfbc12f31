"""The one server factory: health, reflection, limits and error codes."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sparring.errors import InputError, LimitError, SparringError
from sparring.rpc.channel import MESSAGE_LIMITS
from sparring.rpc.statuses import status_of

THREADS = 64
MAX_WATCHERS = 8  # each holds a thread, and health checks need one too
OPTIONS = [
    *MESSAGE_LIMITS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_connection_age_ms", 5000),  # clients then look the name up, and find new replicas
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
    ("grpc.keepalive_permit_without_calls", 1),
]


@dataclass(frozen=True)
class Listener:
    host: str
    port: int  # 0 for any free one


@dataclass(frozen=True)
class Server:
    address: str  # where others reach it
    set_healthy: Callable[[], None]


class Slots:
    """At most so many at once; one more is refused rather than queued."""

    def __init__(self, count: int, what: str) -> None:
        self._free = threading.BoundedSemaphore(count)
        self._refusal = f"there are already {count} {what}; try again when one has ended"

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise LimitError(self._refusal)
        try:
            yield
        finally:
            self._free.release()


def free_port(listener: Listener) -> int:
    """The listener's port, or a free one for 0; `InputError` if it cannot be had."""
    try:
        family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
        with socket.create_server((listener.host, listener.port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = str(error).partition("] ")[2].partition(" (")[0] or error
        raise InputError(
            f"cannot listen on {listener.host}:{listener.port}: {cause}; choose another --port"
        ) from None


@contextlib.contextmanager
def serving(service: ServiceDescriptor, servicer: object, listener: Listener) -> Iterator[Server]:
    """Serve the servicer's methods of the RPCs' names. Health is NOT_SERVING until it is set."""
    server = grpc.server(ThreadPoolExecutor(THREADS), options=OPTIONS)
    watchers = Slots(MAX_WATCHERS, "watchers")
    handlers = {
        method.name: _handler(method, getattr(servicer, method.name), watchers)
        for method in service.methods
    }
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(service.full_name, handlers)]
    )
    server.add_registered_method_handlers(service.full_name, handlers)  # a quicker path to them
    checks = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )

    def set_health(status: int) -> None:
        for name in ("", service.full_name):
            checks.set(name, status)

    set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
    free_port(listener)  # gRPC's own failure does not say why
    host = f"[{listener.host}]" if ":" in listener.host else listener.host
    port = server.add_insecure_port(f"{host}:{listener.port}")
    server.start()
    try:
        name = socket.gethostname() if listener.host in ("0.0.0.0", "::") else host
        yield Server(f"{name}:{port}", lambda: set_health(health_pb2.HealthCheckResponse.SERVING))
    finally:
        checks.enter_graceful_shutdown()
        server.stop(grace=1).wait()


def _handler(
    method: MethodDescriptor, answer: Callable[..., Any], watchers: Slots
) -> "grpc.RpcMethodHandler[Any, Any]":
    def unary(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return answer(request, context)
        except SparringError as error:
            context.abort(status_of(error), str(error))

    def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        try:
            with watchers.taken():
                yield from answer(request, context)
        except SparringError as error:
            context.abort(status_of(error), str(error))

    parse = GetMessageClass(method.input_type).FromString
    serialise = GetMessageClass(method.output_type).SerializeToString
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, parse, serialise)
    return grpc.unary_unary_rpc_method_handler(unary, parse, serialise)
