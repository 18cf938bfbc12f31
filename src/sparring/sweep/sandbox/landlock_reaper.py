"""A reaper that puts its command under Landlock and seccomp, and serves its `chmod` calls.

One starts for every tool call, so it imports the C half of `socket` and little else.
"""

import _socket as socket
import os
import struct

from sparring.runtime import reaper
from sparring.sweep.sandbox import landlock, seccomp


def with_landlock(
    command: list[str], *, readable: list[str], writable: list[str], port: int
) -> list[str]:
    """The command line to spawn instead. `port` is one that it may connect to, or 0."""
    rules = [*(f"read={path}" for path in readable), *(f"write={path}" for path in writable)]
    return reaper.with_reaper([*rules, f"port={port}", "--", *command], __name__)


def main(parent: int, arguments: list[str]) -> None:
    end = arguments.index("--")
    rules: dict[str, list[str]] = {"read": [], "write": [], "port": []}
    for kind, _, value in (rule.partition("=") for rule in arguments[:end]):
        rules[kind].append(value)
    folders = [path for path in rules["write"] if os.path.isdir(path)]
    ours, theirs = socket.socketpair()

    def restrict() -> None:
        port = int(rules["port"][0])
        landlock.restrict(rules["read"], rules["write"], port)
        scoped = landlock.version() >= landlock.WITH_SCOPES
        listener = struct.pack("i", seccomp.install(tcp=port > 0, signals=scoped))
        theirs.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener)])

    def serve_chmod(listener: int) -> None:
        try:
            seccomp.handle_chmod(listener, folders)
        except OSError:  # the process that asked has died
            return

    child = reaper.spawn(parent, arguments[end + 1 :], restrict)
    try:
        theirs.close()
        ancillary = ours.recvmsg(1, socket.CMSG_SPACE(4))[1]
        reaper.wait(child, {struct.unpack("i", data)[0]: serve_chmod for _, _, data in ancillary})
    finally:
        status = reaper.kill_all(child)
    os._exit(status)
