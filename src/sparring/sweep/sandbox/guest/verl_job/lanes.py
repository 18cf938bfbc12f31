"""The worker: it loads the job's code, and forks a lasting process for each lane.

Each line of its input is `[lane, request]`, and each line of its output `[lane, reply]`. The first
request says what to load.
"""

import contextlib
import faulthandler
import json
import os
import random
import resource
import selectors
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from . import calls, modules, network

POLL_SECONDS, BLOCK, MAX_REPLY_BYTES = 0.2, 2**20, 16 * 2**20
OURS = str(Path(__file__).parent)


@dataclass
class Lane:
    number: int
    process: int
    link: socket.socket
    asked_at: float | None = None  # None while it is idle
    received: bytearray = field(default_factory=bytearray)


class Lanes:
    def __init__(self, handle: calls.Handler, seconds: float, replies: BinaryIO) -> None:
        self._handle, self._seconds, self._replies = handle, seconds, replies
        self._lanes: dict[int, Lane] = {}
        self._selector = selectors.DefaultSelector()
        self._requests = bytearray()

    def serve(self, requests: int) -> None:
        self._selector.register(requests, selectors.EVENT_READ)
        next_look = 0.0
        while True:
            for key, _ in self._selector.select(POLL_SECONDS):
                if key.data:
                    self._receive(key.data)
                elif data := os.read(requests, BLOCK):
                    self._dispatch(data)
                else:
                    return
            if time.monotonic() > next_look:  # a lane's own children may hold its link open
                next_look = time.monotonic() + POLL_SECONDS
                for lane in list(self._lanes.values()):
                    self._notice_end(lane)

    def _dispatch(self, data: bytes) -> None:
        self._requests += data
        if b"\n" not in data:
            return
        *lines, self._requests = self._requests.split(b"\n")
        for line in lines:
            number = json.loads(line)[0]
            if number in self._lanes:
                self._notice_end(self._lanes[number])
            lane = self._lanes.get(number) or self._fork(number)
            lane.asked_at = time.monotonic()
            with contextlib.suppress(OSError):
                lane.link.sendall(line + b"\n")

    def _fork(self, number: int) -> Lane:
        ours, theirs = socket.socketpair()
        if not (process := os.fork()):
            self._replies.close()
            for held in (ours, *(lane.link for lane in self._lanes.values())):
                held.close()
            _run_lane(theirs, self._handle, self._seconds)
        theirs.close()
        lane = self._lanes[number] = Lane(number, process, ours)
        self._selector.register(ours, selectors.EVENT_READ, lane)
        return lane

    def _receive(self, lane: Lane) -> None:
        data = b""
        with contextlib.suppress(OSError):
            data = lane.link.recv(BLOCK)
        lane.received += data
        if data.endswith(b"\n"):
            _send(self._replies, lane.number, bytes(lane.received[:-1]))
            lane.asked_at, lane.received = None, bytearray()
        elif not data and self._lanes.get(lane.number) is lane:
            self._notice_end(lane)

    def _notice_end(self, lane: Lane) -> None:
        ended, status = os.waitpid(lane.process, os.WNOHANG)
        if not ended:
            return
        with contextlib.suppress(OSError):
            os.killpg(lane.process, signal.SIGKILL)
        self._selector.unregister(lane.link)
        lane.link.close()
        del self._lanes[lane.number]
        if lane.asked_at is None:
            return
        code = os.waitstatus_to_exitcode(status)
        killed = code == -signal.SIGKILL
        if killed:
            lost = "was killed from outside, perhaps for lack of memory"
        elif time.monotonic() - lane.asked_at >= self._seconds:
            lost = f"timed out after {self._seconds:g}s"
        else:
            lost = f"crashed with signal {-code}" if code < 0 else f"exited with status {code}"
        reply = {"lost": lost, "killed": killed, "process": lane.process}
        _send(self._replies, lane.number, json.dumps(reply).encode())


def _run_lane(link: socket.socket, handle: calls.Handler, seconds: float) -> NoReturn:
    try:
        os.setsid()
        random.seed()
        if numpy := sys.modules.get("numpy"):  # or every lane would draw the same numbers
            numpy.random.seed()
        for line in link.makefile("rb"):
            # Its watchdog needs no signal and no GIL, which a regular expression may hold for good.
            faulthandler.dump_traceback_later(seconds, exit=True)
            reply = _reply(handle, json.loads(line)[1])
            faulthandler.cancel_dump_traceback_later()
            link.sendall(reply + b"\n")
    finally:
        os._exit(1)


def _reply(handle: Callable[[Any], object], request: object) -> bytes:
    process = os.getpid()
    try:
        reply = json.dumps({"result": handle(request), "process": process}, default=_plain)
        if len(reply) > MAX_REPLY_BYTES:
            raise ValueError(f"it returned over {MAX_REPLY_BYTES // 2**20} MB")
    except BaseException as error:  # the model's code may call `exit`
        traceback.print_exc()
        reply = json.dumps(_described(error) | {"process": process})
    return reply.encode()


def _plain(value: Any) -> object:
    """NumPy's and torch's values become Python's."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _described(error: BaseException) -> dict[str, object]:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((OURS, "<", os.__file__))]
    kind = type(error).__name__
    if isinstance(error, KeyError) and frames[-1].filename in ("<frozen os>", os.__file__):
        kind = "UnsetVariableError"
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return {
        "raised": f"{kind}: {error!s:.300}{place}",
        "message": str(error)[:MAX_REPLY_BYTES],
        "file": str(getattr(error, "filename", None) or ""),
        "in_evaluated_text": any(frame.filename == "<string>" for frame in frames),
    }


def _send(replies: BinaryIO, lane: int, reply: bytes) -> None:
    replies.write(b"[%d,%b]\n" % (lane, reply))
    replies.flush()


def main() -> None:
    # The job's code may print, or read its input.
    requests, replies = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with open(requests, "rb", closefd=False) as lines:  # nothing follows until it is answered
        lane, order = json.loads(lines.readline())
    sys.path.remove(str(Path(OURS).parent))
    modules.find_in(order["modules"], order["fallbacks"])
    network.route_through(order["port"], order["token"])
    handlers: list[calls.Handler] = []

    def load(_: object) -> object:
        handler, about = calls.load(order)
        handlers.append(handler)
        return about

    _send(replies, lane, _reply(load, order))
    if handlers:
        Lanes(handlers[0], order["seconds"], replies).serve(requests)


if __name__ == "__main__":
    main()
