"""The Redis that `sparring train` starts when it is given none, and its password."""

import contextlib
import secrets
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sparring.runs.folder import RunFolder
from sparring.runtime import access
from sparring.runtime.bus.embedded import server_command, server_input
from sparring.runtime.processes.supervisor import Child


@dataclass(frozen=True)
class OwnRedis:
    folder: Path
    port: int
    password: str = field(repr=False)
    password_file: Path | None  # None if the user chose the password

    def child(self) -> Child:
        return Child("redis", server_command(self.folder, self.port), server_input(self.password))

    def replica_command(self, url: str, inference: str) -> str:
        """For a user to add a selfplay replica with. It names the password, and never shows it."""
        command = f"sparring serve selfplay --redis {url} --inference={inference}"
        if not self.password_file:
            return command
        named = shlex.quote(str(self.password_file.absolute()))
        return f"{access.PASSWORD_FILE}={named} {command}"


@contextlib.contextmanager
def own_redis(folder: RunFolder, port: int | None) -> Iterator[OwnRedis | None]:
    """None if it has no port. A password that it makes is on the disk only meanwhile."""
    if port is None:
        yield None
        return
    folder.redis.mkdir(exist_ok=True)
    try:
        if chosen := access.read_secret(access.REDIS_PASSWORD):
            yield OwnRedis(folder.redis, port, chosen, None)
        else:
            password = secrets.token_hex()
            _write_privately(folder.redis_password, password)
            yield OwnRedis(folder.redis, port, password, folder.redis_password)
    finally:
        with contextlib.suppress(OSError):
            folder.redis_password.unlink()


def _write_privately(path: Path, secret: str) -> None:
    path.unlink(missing_ok=True)  # one that is there may be open to others
    path.touch(0o600, exist_ok=False)
    path.write_text(secret)
