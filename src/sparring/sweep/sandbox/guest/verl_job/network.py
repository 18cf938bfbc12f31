"""Leads Python's TCP connections to the sweep's relay, which is all that the sandbox can reach.

This guards nothing: code that goes around it finds no network.
"""

import errno
import json
import os
import socket
from typing import Any

STAND_IN_NETWORK = "240.0"  # reserved, so that no real host has such an address


def route_through(port: int, token: str) -> None:
    plain_connect = socket.socket.connect
    hosts: dict[str, str] = {}  # by the address that stands in for each

    def getaddrinfo(host: str | bytes | None, port: Any, *_: Any, **__: Any) -> list[Any]:
        """The relay looks the name up."""
        name = host.decode() if isinstance(host, bytes) else host or "localhost"
        number = [*dict.fromkeys([*hosts.values(), name])].index(name)
        stand_in = f"{STAND_IN_NETWORK}.{number // 256}.{number % 256}"
        hosts[stand_in] = name
        address = (stand_in, int(port or 0))
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", address)]

    def connect(self: socket.socket, address: Any) -> None:
        if self.family != socket.AF_INET or self.type != socket.SOCK_STREAM:
            return plain_connect(self, address)
        wanted = [token, os.getpid(), hosts.get(address[0], address[0]), address[1]]
        timeout = self.gettimeout()
        self.settimeout(None)
        try:
            plain_connect(self, ("127.0.0.1", port))
            os.write(self.fileno(), json.dumps(wanted).encode() + b"\n")
            is_joined = os.read(self.fileno(), 1)
        finally:
            self.settimeout(timeout)
        if not is_joined:
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        return None

    def connect_ex(self: socket.socket, address: Any) -> int:
        try:
            connect(self, address)
        except OSError as error:
            return error.errno or errno.ECONNREFUSED
        return 0

    vars(socket)["getaddrinfo"] = getaddrinfo
    for method in (connect, connect_ex):
        setattr(socket.socket, method.__name__, method)
