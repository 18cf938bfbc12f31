"""Work units: the learner lists those that are open, and any lane of any replica takes one."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparring.runtime.bus.client import RunKeys
from sparring.runtime.wire import decoded
from sparring.v1.streams_pb2 import WorkUnit

ABANDONED_MS = 5000
GROUP = CONSUMER = "selfplay"  # a claim is kept by renewing it, so holders need no names

REPLACE = """
redis.call('XTRIM', KEYS[1], 'MAXLEN', 0)
redis.pcall('XGROUP', 'CREATE', KEYS[1], ARGV[1], 0, 'MKSTREAM')
for unit = 2, #ARGV do redis.call('XADD', KEYS[1], '*', 'unit', ARGV[unit]) end
"""

RECLAIM = """
redis.pcall('XGROUP', 'CREATE', KEYS[1], ARGV[1], 0, 'MKSTREAM')
local cursor = '0-0'
repeat
  local found = redis.call('XAUTOCLAIM', KEYS[1], ARGV[1], ARGV[2], ARGV[3], cursor, 'COUNT', 1)
  if found[2][1] then return found[2] end
  cursor = found[1]
until cursor == '0-0'
return {}
"""

FINISH = """
redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
redis.call('XDEL', KEYS[1], ARGV[2])
"""


@dataclass(frozen=True)
class Claim:
    id: bytes
    unit: WorkUnit  # empty if something else wrote the entry


class WorkStream:
    def __init__(self, run: RunKeys) -> None:
        self._call = run.client.call
        self._stream = run.key("work")

    def replace(self, units: Sequence[WorkUnit]) -> None:
        entries = (unit.SerializeToString() for unit in units)
        self._call("EVAL", REPLACE, 1, self._stream, GROUP, *entries)

    def is_empty(self) -> bool:
        return not self._call("XLEN", self._stream)

    def claim(self, block_ms: int) -> Claim | None:
        """An abandoned unit, or else a new one."""
        entries = self._call("EVAL", RECLAIM, 1, self._stream, GROUP, CONSUMER, ABANDONED_MS)
        if not entries:
            options = ("GROUP", GROUP, CONSUMER, "COUNT", 1, "BLOCK", block_ms)
            reply = self._call("XREADGROUP", *options, "STREAMS", self._stream, ">")
            entries = reply[0][1] if reply else []
        if not entries:
            return None
        return Claim(entries[0][0], decoded(WorkUnit, entries[0][1][1]) or WorkUnit())

    def renew(self, claim: Claim) -> None:
        self._set_idle(claim, 0)

    def abandon(self, claim: Claim) -> None:
        self._set_idle(claim, ABANDONED_MS)

    def finish(self, claim: Claim) -> None:
        self._call("EVAL", FINISH, 1, self._stream, GROUP, claim.id)

    def _set_idle(self, claim: Claim, idle_ms: int) -> None:
        self._call("XCLAIM", self._stream, GROUP, CONSUMER, 0, claim.id, "IDLE", idle_ms, "JUSTID")
