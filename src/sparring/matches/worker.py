"""A process that plays the batches that it is sent. Its argument is a connection's descriptor.

It is sent a `Batch`, after its `Pairing` if that has changed. It answers with an `Outcome` or an
`InputError`, and meanwhile with None every second, to show that it has not hung.
"""

import gc
import sys
import time
from multiprocessing.connection import Connection

from sparring.errors import InputError
from sparring.matches.playing import Outcome, play_task
from sparring.matches.schedule import Pairing, Task
from sparring.runtime.throughput import keep_freed_memory

HEARTBEAT_SECONDS = 1


class _Heartbeat:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._due = 0.0

    def __call__(self, share: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + HEARTBEAT_SECONDS
            self._connection.send(None)


def serve(connection: Connection) -> None:
    connection.send(Outcome())  # it has started
    while True:
        message = connection.recv()
        if isinstance(message, Pairing):
            pairing = message
            continue
        try:
            connection.send(play_task(Task(pairing, message), _Heartbeat(connection)))
        except InputError as error:
            connection.send(InputError(str(error)))


if __name__ == "__main__":
    gc.set_threshold(100_000)
    keep_freed_memory()
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, OSError):  # the parent has gone, perhaps in mid-message
        sys.exit()
    except MemoryError:
        sys.exit("a worker ran out of memory")
