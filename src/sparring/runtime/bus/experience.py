"""The experience stream, and the ledger beside it that bounds the backlog.

The ledger holds the stream's `epoch`, the samples `written` and the samples `read`. Without an
epoch nothing is accepted, so that no game goes into a stream that the learner does not know of.
"""

import uuid
from dataclasses import dataclass

from sparring.errors import FullError
from sparring.runtime.bus.client import RunKeys
from sparring.v1.streams_pb2 import Chunk

OFFER = """
local ledger = redis.call('HMGET', KEYS[1], 'epoch', 'written', 'read', 'held')
if not ledger[1] then return 0 end
local limit = tonumber(ARGV[3])
if limit > 0 and (ledger[4] == '1' or ledger[2] - ledger[3] >= limit) then return 0 end
local position = string.format('%d', ledger[2] + ARGV[2])
redis.call('XADD', KEYS[2], '*', 'chunk', ARGV[1], 'position', position)
redis.call('HSET', KEYS[1], 'written', position)
return 1
"""

OPEN = """
if redis.call('HEXISTS', KEYS[1], 'epoch') == 0 then
  redis.call('HSET', KEYS[1], 'epoch', ARGV[1], 'written', 0, 'read', 0)
end
return redis.call('HGET', KEYS[1], 'epoch')
"""

COUNT_AFTER = "return #redis.call('XRANGE', KEYS[1], '(' .. ARGV[1], '+', 'COUNT', 1)"
COMPLAINT_SECONDS = 2


@dataclass(frozen=True)
class Entry:
    id: str
    data: bytes  # a Chunk, unless something else wrote to the stream
    position: int | None  # samples written, up to and including this entry


@dataclass(frozen=True)
class StreamCounts:
    epoch: str
    written: int
    read: int


class ExperienceStream:
    def __init__(self, run: RunKeys) -> None:
        self._call, self._call_if_room = run.client.call, run.client.call_if_room
        self._full = run.key("full")
        self._ledger, self._stream = run.key("ledger"), run.key("experience")

    def offer(self, chunk: Chunk, max_backlog: int) -> bool:
        """False means "keep it and ask again". A limit of 0 ignores the backlog."""
        keys, data = (self._ledger, self._stream), chunk.SerializeToString()
        try:
            reply = self._call_if_room("EVAL", OFFER, 2, *keys, data, chunk.samples, max_backlog)
        except FullError:
            self._call("SET", self._full, 1, "EX", COMPLAINT_SECONDS)
            raise
        return bool(reply)

    def is_full(self) -> bool:
        """Whether a chunk has just been turned away for lack of memory, with no trim since."""
        return bool(self._call("EXISTS", self._full))

    def ends_at(self, cursor: str) -> bool:
        return not self._call("EVAL", COUNT_AFTER, 1, self._stream, cursor)

    def open(self) -> str:
        """The stream's epoch, which is new if the stream is."""
        return str(self._call("EVAL", OPEN, 1, self._ledger, uuid.uuid4().hex).decode())

    def discard(self) -> None:
        self._call("DEL", self._ledger, self._stream)

    def ledger(self) -> StreamCounts:
        epoch, written, read = self._call("HMGET", self._ledger, "epoch", "written", "read")
        return StreamCounts((epoch or b"").decode(), int(written or 0), int(read or 0))

    def read(self, cursor: str, *, count: int, block_ms: int) -> list[Entry]:
        block = ("BLOCK", block_ms) if block_ms else ()
        reply = self._call("XREAD", "COUNT", count, *block, "STREAMS", self._stream, cursor)
        entries = []
        for entry_id, flat in reply[0][1] if reply else ():
            fields = dict(zip(flat[::2], flat[1::2], strict=True))
            digits = fields.get(b"position", b"")[:19]
            position = int(digits) if digits.isdigit() else None
            entries.append(Entry(entry_id.decode(), fields.get(b"chunk", b""), position))
        return entries

    def mark_read(self, position: int) -> None:
        self._call("HSET", self._ledger, "read", position)

    def hold(self, held: bool) -> None:
        """As if the backlog were full."""
        self._call("HSET", self._ledger, "held", int(held))

    def trim(self, cursor: str) -> None:
        self._call("XTRIM", self._stream, "MINID", cursor)
        self._call("DEL", self._full)
