"""The one way out of a sandbox: a port on loopback that leads to a server of ours."""

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.sweep.sandbox.policy import GUEST, SandboxPolicy

SOCKET = "doorway"


@dataclass(frozen=True)
class Doorway:
    port: int
    listeners: tuple[socket.socket, socket.socket]

    def leading_out(self, policy: SandboxPolicy, words: Sequence[str]) -> list[str]:
        """Bubblewrap's loopback is not ours, so there the port is bridged to a Unix socket."""
        if policy.kind != "bubblewrap":
            return list(words)
        bridge = [str(GUEST / "bridge.py"), f"../home/{SOCKET}", str(self.port)]
        return [policy.python, "-I", "-S", *bridge, *words]


@contextlib.contextmanager
def doorway(home: Path) -> Iterator[Doorway]:
    """`home` is the command's scratch folder: it has that name, and is beside the workspace."""
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        folder = os.open(home, os.O_PATH)  # a socket's path has at most 107 bytes
        unix.bind(f"/proc/self/fd/{folder}/{SOCKET}")
        os.close(folder)
        yield Doorway(tcp.getsockname()[1], (tcp, unix))
