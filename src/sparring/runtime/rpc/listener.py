"""Where a server listens."""

import contextlib
import socket
from dataclasses import dataclass

from sparring.errors import InputError
from sparring.runtime.access import TOKEN, Access, Risk, is_loopback

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Listener:
    host: str
    port: int  # 0 for any free one
    metrics_port: int | None = None

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def bound(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def reached_at(self, port: int) -> str:
        everywhere = self.host in ("0.0.0.0", "::")
        return f"{socket.gethostname()}:{port}" if everywhere else self.bound(port)

    def check_guarded(self, access: Access) -> None:
        if not access.token and not is_loopback(self.host):
            Risk.OPEN_PORT.refuse_unless_accepted(
                f"whoever can reach {self.host} could use this service; "
                f"run `export {TOKEN}=$(openssl rand -hex 32)` and give its clients the same"
            )


def free_port(listener: Listener, flag: str = "--port") -> int:
    """The listener's port, or a free one for 0; `InputError` if it cannot be had."""
    try:
        with socket.create_server((listener.host, listener.port), family=listener.family) as probe:
            if not listener.port:
                _set_aside(probe)
            port = int(probe.getsockname()[1])
            # Closing alone leaves it listening while a forked child or a `poll` still holds it.
            with contextlib.suppress(OSError):
                probe.shutdown(socket.SHUT_RDWR)
            return port
    except (OSError, OverflowError, TypeError) as error:
        cause = str(error).partition("] ")[2].partition(" (")[0] or error
        raise InputError(
            f"cannot listen on {listener.host}:{listener.port}: {cause}; choose another {flag}"
        ) from None


def _set_aside(probe: socket.socket) -> None:
    """Leaves the port in TIME_WAIT. For a minute the kernel then gives it only to a server that
    names it, and ours may need seconds to start."""
    with contextlib.suppress(OSError), socket.create_connection(probe.getsockname()[:2], 1):
        probe.accept()[0].close()
