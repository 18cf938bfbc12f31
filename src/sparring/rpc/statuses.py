"""Our errors as gRPC status codes, and back."""

import grpc

from sparring import errors

CODES: dict[type[errors.SparringError], grpc.StatusCode] = {  # the most specific first
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.StoppedError: grpc.StatusCode.CANCELLED,
    errors.SparringError: grpc.StatusCode.FAILED_PRECONDITION,
}
# A server that is killed in the middle of a call shows up as any of these.
PASSING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.INTERNAL,
)


def status_of(error: errors.SparringError) -> grpc.StatusCode:
    return next(code for kind, code in CODES.items() if isinstance(error, kind))


def error_of(failure: grpc.RpcError, address: str) -> errors.SparringError:
    kind = errors.UnavailableError if failure.code() in PASSING else errors.SparringError
    if failure.code() == grpc.StatusCode.UNAUTHENTICATED:
        kind = errors.AccessError
    return kind(f"{address} answered {failure.code().name}: {failure.details()}")
