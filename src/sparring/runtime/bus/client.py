"""The one way that this project talks to Redis."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from sparring.errors import AccessError, FullError, InputError, UnavailableError
from sparring.runtime.access import REDIS_PASSWORD, TOKEN, Risk, read_secret

OLDEST_REDIS = 7  # for scripts that may write at maxmemory, and the form of XAUTOCLAIM's reply
LONGEST_BLOCK_MS = 1000
SOCKET_TIMEOUT = 15
DESPITE_MAXMEMORY = "#!lua flags=allow-oom\n"
ANY_COMMAND = "return redis.call(unpack(ARGV))"


class Client:
    """Plain commands and plain RESP2 replies, whatever redis-py's defaults are this year.

    It never retries: only the caller knows whether doing a thing twice is safe.
    """

    def __init__(self, url: str) -> None:
        try:
            self._redis = redis.Redis.from_url(
                url,
                password=read_secret(REDIS_PASSWORD) or None,
                protocol=2,
                socket_timeout=SOCKET_TIMEOUT,
                socket_connect_timeout=2,
                retry=Retry(NoBackoff(), 0),
            )
            pool = self._redis.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # unknown options fail only here
        except (ValueError, TypeError, redis.RedisError):
            raise InputError(
                "--redis takes a URL such as redis://127.0.0.1:6379, "
                "or rediss://HOST:PORT?ssl_ca_certs=FILE for TLS; "
                f"a password is best given in {REDIS_PASSWORD}"
            ) from None
        self._redis.response_callbacks.clear()

    def call(self, *command: str | bytes | int) -> Any:
        """Even at `maxmemory`. Only experience can grow without bound, and making room for it
        takes writes."""
        try:
            return self.call_if_room(*command)
        except FullError:
            script, *words = command[1:] if command[0] == "EVAL" else (ANY_COMMAND, 0, *command)
            return self.call_if_room("EVAL", DESPITE_MAXMEMORY + str(script), *words)

    def call_if_room(self, *command: str | bytes | int) -> Any:
        try:
            return self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except redis.AuthenticationError as error:
            if "without any password" in str(error):
                raise AccessError(f"Redis has no password; unset {REDIS_PASSWORD}") from None
            raise AccessError(f"Redis wants another password; set {REDIS_PASSWORD}") from None
        except redis.OutOfMemoryError:
            raise FullError("Redis is out of memory") from None
        except redis.RedisError as error:
            raise UnavailableError(f"Redis: {error}") from None

    def keys(self, pattern: str) -> list[str]:
        found, cursor = set(), b"0"
        while True:
            cursor, keys = self.call("SCAN", cursor, "MATCH", pattern, "COUNT", 1000)
            found |= {key.decode() for key in keys}
            if cursor == b"0":
                return sorted(found)

    def check_server(self) -> None:
        """Refuse a server that cannot carry a run, may forget its games, or undoes the token."""
        lines = self.call("INFO").decode(errors="replace").splitlines()
        info = dict(line.split(":", 1) for line in lines if ":" in line)
        _check_kind(info)
        if info.get("loading") == "1":  # until then, it says that appendonly is off
            raise UnavailableError("Redis is still loading its data")
        policy = info.get("maxmemory_policy", "noeviction")
        if policy != "noeviction" and info.get("maxmemory", "0") != "0":
            raise InputError(
                f"Redis has maxmemory-policy {policy}, which can delete unread games; "
                "set it to noeviction"
            )
        if info.get("aof_enabled") == "0" and info.get("connected_slaves", "0") == "0":
            Risk.FORGETFUL_REDIS.refuse_unless_accepted(
                "Redis has appendonly off and no replica, so a restart would lose unread games; "
                "send it `config set appendonly yes` and put that in its configuration"
            )
        if read_secret(TOKEN) and not self._redis.connection_pool.connection_kwargs["password"]:
            Risk.OPEN_REDIS.refuse_unless_accepted(
                "whoever can reach Redis could control the run without the token; "
                f"give Redis a `requirepass`, and set {REDIS_PASSWORD} to it"
            )

    def data_folder(self) -> bytes:
        """Where the server keeps its files, or b"" if it will not say."""
        with contextlib.suppress(UnavailableError):
            return b"".join(self.call("CONFIG", "GET", "dir")[1:])
        return b""


def _check_kind(info: Mapping[str, str]) -> None:
    version = info.get("redis_version", "")
    major = version.partition(".")[0]
    if major.isdecimal() and int(major) < OLDEST_REDIS:
        raise InputError(
            f"Redis is version {version}; use Redis {OLDEST_REDIS} or later, or Valkey"
        )
    if (mode := info.get("redis_mode") or info.get("server_mode")) in ("cluster", "sentinel"):
        raise InputError(f"Redis is in {mode} mode; give the address of a standalone server")
    if info.get("role") == "slave":
        raise InputError("this Redis is a replica; give the address of its primary")


@dataclass(frozen=True)
class RunKeys:
    """One run's corner of a Redis server."""

    client: Client
    run_id: str

    def key(self, name: str) -> str:
        return f"sparring:{self.run_id}:{name}"
