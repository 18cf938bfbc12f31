"""Results and failures as JSON responses."""

import json
import math
from collections.abc import Callable
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ExceptionHandler

from sparring import errors
from sparring_web.names import escaped


def json_response(value: object, status: int = HTTPStatus.OK) -> Response:
    """Starlette's `JSONResponse` fails on a lone surrogate, which a model's text may hold."""
    return Response(json.dumps(_plain(value)), status, media_type="application/json")


def error_response(status: int, message: str) -> Response:
    return json_response({"error": message}, status)


def _plain(value: object) -> object:
    """A browser can parse no NaN, and can put no undecoded byte of a name in a link."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return escaped(value) if isinstance(value, str) else value


def _handler(status: HTTPStatus, describe: Callable[[Exception], str] = str) -> ExceptionHandler:
    async def handle(_: Request, error: Exception) -> Response:
        return error_response(status, describe(error))

    return handle


ERROR_HANDLERS = {  # Starlette takes the most specific class
    errors.NotFoundError: _handler(HTTPStatus.NOT_FOUND),
    errors.InputError: _handler(HTTPStatus.BAD_REQUEST),
    errors.LimitError: _handler(HTTPStatus.TOO_MANY_REQUESTS),
    errors.SparringError: _handler(HTTPStatus.SERVICE_UNAVAILABLE),
    OSError: _handler(HTTPStatus.SERVICE_UNAVAILABLE),
    ClientDisconnect: _handler(HTTPStatus.BAD_REQUEST),  # or a closed tab would be logged as a bug
    Exception: _handler(HTTPStatus.INTERNAL_SERVER_ERROR, repr),
}
