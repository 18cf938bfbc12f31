"""The nodes of one sweep: which are alive, and whose turn a piece of work is.

They share nothing but the output folder, and use only what NFS promises: a file that was closed is
seen by whoever opens it next, and a rename is atomic. No lock is held, and no clock is compared.

Each node rewrites its own small file every second. A node whose file has not changed for the
timeout, by the reader's clock, is dead. If two nodes disagree about that, both may run a sample,
and only the first rename records it.
"""

import asyncio
import contextlib
import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

from sparring.errors import InputError, SparringError, described

BEAT_SECONDS, POLL_SECONDS = 1.0, 0.25
SILENT_BEATS = 3  # after which a node of an earlier sweep is taken to be gone
WORKING, FINISHED, LEFT = "working", "finished", "left"


class Order(TypedDict):
    """A round of a pick. Each range is its start and its stop."""

    names: list[str]
    tasks: list[int]
    samples: list[int]


class NodeState(TypedDict):
    process: str  # tells two processes of one rank apart
    beat: int
    plan: dict[str, str]  # digests of what the nodes must agree on
    stage: str  # FINISHED once its episodes are run and scored
    reported: bool  # whether it has made the final report
    failed: dict[str, str]  # why it gave up a model
    failed_builds: dict[str, str]  # the error, by task
    orders: list[Order]  # the rounds of a pick that it has begun
    scored_rounds: int  # how many of them it has run and scored its share of


class SweepNodes:
    """With one node, it writes no file and all work is its own."""

    def __init__(
        self, folder: Path, rank: int, count: int, timeout: float, plan: dict[str, str]
    ) -> None:
        self.rank, self.count = rank, count
        self.state = NodeState(
            process=uuid.uuid4().hex,
            beat=0,
            plan=plan,
            stage=WORKING,
            reported=False,
            failed={},
            failed_builds={},
            orders=[],
            scored_rounds=0,
        )
        self._folder, self._timeout = folder, timeout
        self._peers: dict[int, NodeState] = {}  # those that have been heard from in this sweep
        self._read: dict[int, tuple[bytes, float]] = {}  # each file, and when it last changed
        self._error: SparringError | None = None

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        """From a thread, so that a busy event loop does not look like a death."""
        if self.count == 1:
            yield
            return
        self._folder.mkdir(exist_ok=True)
        self._read = {rank: (self._text(rank), time.monotonic()) for rank in self._others()}
        self._write()
        stop = threading.Event()
        thread = threading.Thread(target=self._beat, args=(stop,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.state["stage"] = LEFT
            if not self._error:
                with contextlib.suppress(OSError):
                    self._write()

    async def join(self, on_message: Callable[[str], None]) -> None:
        """Waits for the others, up to the timeout, and checks that they were given the same."""
        deadline = time.monotonic() + self._timeout
        while len(self._peers) < self.count - 1 and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            self.refresh()
            for rank, peer in self._peers.items():
                if parts := [k for k, v in self.state["plan"].items() if peer["plan"].get(k) != v]:
                    raise InputError(
                        f"node {rank} was given other {', '.join(parts)} than node {self.rank}; "
                        "run the same command on every node"
                    )
        for rank in sorted(set(self._others()) - self._peers.keys()):
            on_message(f"node {rank} has not started, so the others take its share until it does")

    async def finish(self) -> bool:
        """Waits until every live node has finished. Returns whether this one is to write the
        report: the leader does, and if it dies first, the next."""
        self.state["stage"] = FINISHED
        while not any(peer["reported"] for peer in self._peers.values()):
            if not self.able() and self.leads():
                return True
            await asyncio.sleep(POLL_SECONDS)
            self.refresh()
        return False

    def refresh(self) -> None:
        for rank in self._others():
            with contextlib.suppress(ValueError):  # read in the middle of a write
                if (text := self._text(rank)) != self._read[rank][0]:
                    self._peers[rank] = json.loads(text)
                    self._read[rank] = text, time.monotonic()

    def check(self) -> None:
        if self._error:
            raise self._error

    def alive(self) -> dict[int, NodeState]:
        """By rank, in order, with this one."""
        peers = {
            rank: peer
            for rank, peer in self._peers.items()
            if peer["stage"] != LEFT
            and peer["plan"] == self.state["plan"]
            and time.monotonic() - self._read[rank][1] < self._timeout
        }
        return dict(sorted({**peers, self.rank: self.state}.items()))

    def able(self, model: str = "") -> list[int]:
        """The ranks that can take work on that model. In a pick, those that are past this round
        cannot."""
        return [
            rank
            for rank, node in self.alive().items()
            if node["stage"] == WORKING
            and model not in node["failed"]
            and node["scored_rounds"] <= self.state["scored_rounds"]
        ]

    def is_mine(self, place: int, able: list[int]) -> bool:
        """Work is dealt round by its place. A missing node's is dealt round those that are able."""
        if not able or place % self.count in able:
            return bool(able) and place % self.count == self.rank
        return able[place // self.count % len(able)] == self.rank

    def leads(self) -> bool:
        """The leader writes the index and the report."""
        return min(self.alive()) == self.rank

    def failed_builds(self) -> dict[str, str]:
        states = (*self._peers.values(), self.state)
        return {task: error for state in states for task, error in state["failed_builds"].items()}

    def _others(self) -> list[int]:
        return [rank for rank in range(self.count) if rank != self.rank]

    def _text(self, rank: int) -> bytes:
        return _node_files(self._folder, rank).get(rank, b"")

    def _beat(self, stop: threading.Event) -> None:
        while not stop.wait(min(BEAT_SECONDS, self._timeout / 5)):
            try:
                with contextlib.suppress(ValueError):
                    if json.loads(self._text(self.rank))["process"] != self.state["process"]:
                        self._error = InputError(_same_rank(self.rank))
                        return
                self._write()
            except OSError as error:
                self._error = SparringError(described(error))
                return

    def _write(self) -> None:
        """In place, since an NFS client may go on opening the old file after a rename."""
        self.state["beat"] += 1
        (self._folder / f"{self.rank}.json").write_text(json.dumps(self.state))


def check_no_node_runs(folder: Path, rank: int | None, busy: str) -> None:
    """Of that rank, or of any. It takes a few seconds if one was killed."""
    before = {n: text for n, text in _node_files(folder, rank).items() if not _has_left(text)}
    deadline = time.monotonic() + SILENT_BEATS * BEAT_SECONDS
    while before and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if any(_node_files(folder, n).get(n) != text for n, text in before.items()):
            raise InputError(busy if rank is None else _same_rank(rank))
    for number in before:
        (folder / f"{number}.json").unlink(missing_ok=True)


def any_node_runs(folder: Path) -> bool:
    """A guess that does not wait, for the page. It trusts the file server's clock."""
    with contextlib.suppress(OSError):
        for rank, text in _node_files(folder).items():
            age = time.time() - (folder / f"{rank}.json").stat().st_mtime
            if not _has_left(text) and age < 10 * BEAT_SECONDS:
                return True
    return False


def _node_files(folder: Path, rank: int | None = None) -> dict[int, bytes]:
    """Listing the folder makes an NFS client forget that a name was missing."""
    files = {}
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(folder):  # noqa: PTH208
            stem = name.removesuffix(".json")
            if stem.isdecimal() and rank in (None, int(stem)):
                files[int(stem)] = (folder / name).read_bytes()
    return files


def _has_left(text: bytes) -> bool:
    return f'"stage": "{LEFT}"'.encode() in text


def _same_rank(rank: int) -> str:
    return f"another process is node {rank} of this sweep; each node needs a rank of its own"
