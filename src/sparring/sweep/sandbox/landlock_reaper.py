"""A server that forks a reaper for each command, which is far quicker than starting Python.

A reaper puts its command under Landlock and seccomp, and serves its `chmod` and `connect` calls.
The server gets four descriptors for it: a socket, and the command's three streams. On that socket
the reaper says its process id, reads one line of JSON, and at the end says the exit status. It
kills the command as soon as the other side shuts the socket down, or dies.
"""

import contextlib
import json
import os
import signal
import socket
import sys
from typing import NoReturn

from sparring.runtime.processes import reaper
from sparring.sweep.sandbox import landlock, seccomp, served_calls

DESCRIPTORS = 4


def main(parent: int, arguments: list[str]) -> None:
    """Its standard input is the socket that orders come on. It ends when that is closed."""
    orders = socket.socket(fileno=sys.stdin.fileno())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.get_exec_path()  # it imports a module, which each reaper would otherwise import again
    server = os.getpid()
    while descriptors := socket.recv_fds(orders, 1, DESCRIPTORS)[1]:
        with contextlib.suppress(BlockingIOError):  # too many processes: the socket just closes
            if not os.fork():
                orders.detach()
                _serve(server, *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _serve(server: int, control: int, *streams: int) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.set_inheritable(control, False)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.write(control, b"%d\n" % os.getpid())
        with open(control, "rb", closefd=False) as lines:
            order = json.loads(lines.readline())
        os.chdir(order.pop("cwd"))
        os.environ.clear()
        os.environ.update(order.pop("variables"))
        os.write(control, b"%d\n" % _run(server, control, **order))
    except OSError as error:
        os.write(sys.stderr.fileno(), f"cannot run it: {error.strerror}\n".encode())
    finally:
        os._exit(0)


def _run(
    server: int, control: int, words: list[str], readable: list[str], writable: list[str], port: int
) -> int:
    folders = [path for path in writable if os.path.isdir(path)]
    ours, theirs = socket.socketpair()

    def restrict() -> None:
        landlock.restrict(readable, writable)
        scoped = landlock.version() >= landlock.WITH_SCOPES
        socket.send_fds(theirs, [b"."], [seccomp.install(tcp=port > 0, signals=scoped)])

    def serve_call(listener: int) -> None:
        with contextlib.suppress(OSError):  # the process that asked has died
            served_calls.serve(listener, folders, port)

    child = reaper.spawn(server, words, restrict)
    try:
        theirs.close()
        handlers = dict.fromkeys(socket.recv_fds(ours, 1, 1)[1], serve_call)
        reaper.wait(child, handlers | {control: lambda _: os.kill(os.getpid(), signal.SIGTERM)})
    finally:
        status = reaper.kill_all(child)
    return status
