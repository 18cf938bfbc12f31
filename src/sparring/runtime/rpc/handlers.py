"""What stands between a call and its method: the token, the limits and the error codes."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health
from prometheus_client import Counter

from sparring.errors import InputError, LimitError, SparringError
from sparring.runtime.access import TOKEN, Access
from sparring.runtime.rpc.statuses import status_of

MAX_DETAILS = 2000  # bytes; escaped, they must fit a client's 8 KB of metadata

CALLS = Counter("sparring_rpcs", "Calls that have ended.", ["method", "code"])

log = logging.getLogger(__name__)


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


class Gate(grpc.ServerInterceptor):
    """Turns a call without the token away before its request is read. Health needs none."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        call = handler_call_details
        given = dict(call.invocation_metadata).get("authorization", "")
        if call.method.startswith(f"/{health.SERVICE_NAME}/") or self._access.admits(given):
            return continuation(call)

        def refuse(_: Any, context: grpc.ServicerContext) -> NoReturn:
            CALLS.labels("", grpc.StatusCode.UNAUTHENTICATED.name).inc()
            context.abort(
                grpc.StatusCode.UNAUTHENTICATED,
                f"the token is {'wrong' if given else 'missing'}; "
                f"set {TOKEN}, or send the header 'authorization: Bearer TOKEN'",
            )

        return grpc.stream_stream_rpc_method_handler(refuse)


def handler_of(
    method: MethodDescriptor, answer: Callable[..., Any], streams: Slots
) -> "grpc.RpcMethodHandler[Any, Any]":
    kind, answered = GetMessageClass(method.input_type), CALLS.labels(method.name, "OK")

    def parsed(data: bytes) -> Any:
        try:
            return kind.FromString(data)
        except DecodeError:
            raise InputError(f"the request is not a {method.input_type.name}") from None

    def fail(error: Exception, context: grpc.ServicerContext) -> NoReturn:
        if isinstance(error, SparringError):
            code, details = status_of(error), str(error)
        else:
            log.error("%s failed", method.name, exc_info=error)
            code, details = grpc.StatusCode.INTERNAL, f"{error!r}; see the service's log"
        CALLS.labels(method.name, code.name).inc()
        context.abort(code, details.encode(errors="replace")[:MAX_DETAILS].decode(errors="ignore"))

    def unary(data: bytes, context: grpc.ServicerContext) -> Any:
        try:
            reply = answer(parsed(data), context)
        except Exception as error:
            fail(error, context)
        answered.inc()
        return reply

    def stream(data: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        try:
            with streams.taken():
                request = map(parsed, data) if method.client_streaming else parsed(data)
                yield from answer(request, context)
        except grpc.RpcError:
            return  # the client has gone
        except Exception as error:
            fail(error, context)
        answered.inc()

    if method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(stream, None, _serialised)
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, None, _serialised)
    return grpc.unary_unary_rpc_method_handler(unary, None, _serialised)


def _serialised(reply: Message | bytes) -> bytes:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()
