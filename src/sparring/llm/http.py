"""JSON over HTTP, with transient errors retried."""

import asyncio
import contextlib
import email.utils
import json
import random
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from sparring.errors import SparringError, UnavailableError, quoted

TRANSIENT_STATUSES = (408, 429)  # and those from 500
FIRST_BACKOFF, MAX_BACKOFF = 0.5, 30
BAD_GATEWAY = 502
IDLE_SECONDS = 3  # vLLM closes a connection that has been idle for 5


class RejectedError(SparringError):
    """The server will not do this, however often it is asked."""


class NotServedError(RejectedError):
    """The server has no such route, or no such model."""


class RefusedKeyError(RejectedError):
    """The server wants a key, or another one."""


class HttpClient:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.failed_connections = Counter[str]()  # connections that could not be made, by URL
        self._session = session
        self._not_before: dict[str, float] = {}  # by URL, as `Retry-After` asked

    async def call(
        self, url: str, body: bytes | None = None, *, key: str, retries: int, seconds: float = 300
    ) -> Any:
        """A POST if there is a body. An empty reply is None."""
        for attempt in range(retries):
            await self._wait_as_asked(url, seconds)
            try:
                return await self._once(url, body, key, seconds)
            except UnavailableError:
                backoff = min(FIRST_BACKOFF * 2**attempt, MAX_BACKOFF)
                await asyncio.sleep(backoff * random.uniform(0.8, 1.2))
        await self._wait_as_asked(url, seconds)
        return await self._once(url, body, key, seconds)

    async def _wait_as_asked(self, url: str, seconds: float) -> None:
        """Every request waits, since a rate limit is on them all."""
        while (left := self._not_before.get(url, 0) - time.monotonic()) > 0:
            if left > seconds:
                raise UnavailableError(f"{url} takes no requests for another {left:,.0f} s")
            await asyncio.sleep(left)

    async def _once(self, url: str, body: bytes | None, key: str, seconds: float) -> Any:
        headers = {"Content-Type": "application/json"}
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=30),
                allow_redirects=False,
            ) as response:
                status, data = response.status, await response.read()
            if status == 200:
                reply = json.loads(data) if data else None
                if (status := _status_inside(reply)) == 200:
                    return reply
        except TimeoutError:
            raise UnavailableError(f"{url} did not answer in time") from None
        except aiohttp.ClientError as error:
            self.failed_connections[url] += isinstance(error, aiohttp.ClientConnectorError)
            raise UnavailableError(f"{url} cannot be reached: {error}") from None
        except (ValueError, RecursionError):
            raise UnavailableError(f"{url} did not answer with JSON") from None
        said = data.decode(errors="replace")  # which may repeat the key
        message = (
            f"{url} answered {status}: {quoted(said.replace(key, '***') if key else said, 300)}"
        )
        if status >= 500 or status in TRANSIENT_STATUSES:
            until = time.monotonic() + _seconds_until(response.headers.get("Retry-After", ""))
            self._not_before[url] = max(self._not_before.get(url, 0), until)
            raise UnavailableError(message)
        raise {401: RefusedKeyError, 404: NotServedError}.get(status, RejectedError)(message)


def _status_inside(reply: Any) -> int:
    """A gateway may send its 200 before it knows how the model's server will answer."""
    match reply:
        case {"choices": [{"error": error}, *_]} if error:
            pass
        case {"error": error} if error and not reply.get("choices"):
            pass
        case _:
            return 200
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch("[45][0-9][0-9]", code) else BAD_GATEWAY


def _seconds_until(retry_after: str) -> float:
    """The header holds a count of seconds, or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


@contextlib.asynccontextmanager
async def open_http() -> AsyncIterator[HttpClient]:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS)
    async with aiohttp.ClientSession(connector=connector) as session:
        yield HttpClient(session)
