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
# gRPC's own words for a mismatch of TLS settings.
HINTS = {
    "Hostname Verification": "set SPARRING_TLS_NAME to a name in its certificate",
    "CERTIFICATE_VERIFY_FAILED": "set SPARRING_TLS_CA to the issuer of its certificate",
    "WRONG_VERSION_NUMBER": "it does not speak TLS; unset the SPARRING_TLS_ variables",
    "Socket closed": "if it speaks TLS, set SPARRING_TLS_CA",
}


def status_of(error: errors.SparringError) -> grpc.StatusCode:
    return next(code for kind, code in CODES.items() if isinstance(error, kind))


def error_of(failure: grpc.RpcError, address: str) -> errors.SparringError:
    kind = errors.UnavailableError if failure.code() in PASSING else errors.SparringError
    if failure.code() == grpc.StatusCode.UNAUTHENTICATED:
        kind = errors.AccessError
    details = failure.details() or ""
    hint = next((f" ({hint})" for words, hint in HINTS.items() if words in details), "")
    return kind(f"{address} answered {failure.code().name}: {details}{hint}")
