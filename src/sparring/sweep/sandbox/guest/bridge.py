"""bridge.py SOCKET PORT COMMAND...: while the command runs, the port leads to the Unix socket.

This is how a command in a network namespace of its own reaches its doorway, and nothing else.
"""

import contextlib
import socket
import subprocess
import sys
import threading


def forward(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def serve(server: socket.socket, path: str) -> None:
    while True:
        client, upstream = server.accept()[0], socket.socket(socket.AF_UNIX)
        upstream.connect(path)
        for ends in ((client, upstream), (upstream, client)):
            threading.Thread(target=forward, args=ends, daemon=True).start()


if __name__ == "__main__":
    listening = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    threading.Thread(target=serve, args=(listening, sys.argv[1]), daemon=True).start()
    status = subprocess.call(sys.argv[3:])
    sys.exit(status if status >= 0 else 128 - status)
