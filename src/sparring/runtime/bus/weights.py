"""Weight versions: parts first, then the stream entry that announces them.

An entry's id is its version, so the stream cannot go backwards.
"""

import hashlib
from typing import Any

from sparring.errors import InputError, UnavailableError
from sparring.runtime.bus.client import RunKeys
from sparring.runtime.wire import decoded
from sparring.v1.streams_pb2 import WeightVersion

PART_BYTES = 4_000_000  # one huge value would stall every client
KEPT_VERSIONS = 3
LAST_VERSION = 2**32 - 1  # an entry with a higher id was written by something else


class WeightStream:
    def __init__(self, run: RunKeys) -> None:
        self._run = run
        self._call = run.client.call
        self._stream = run.key("weights")

    def publish(self, version: int, data: bytes) -> None:
        starts = range(0, len(data), PART_BYTES)
        for part, start in enumerate(starts):
            self._call("SET", self._part(version, part), data[start : start + PART_BYTES])
        sha256 = hashlib.sha256(data).hexdigest()
        entry = WeightVersion(version=version, parts=len(starts), sha256=sha256).SerializeToString()
        if self.is_spoiled():
            self._call("DEL", self._stream)  # the only way to lower its last id
        self._call("XADD", self._stream, "MAXLEN", KEPT_VERSIONS, f"{version}-0", "version", entry)
        # Parts of a publication that a crash cut short go too.
        kept = self.versions()
        keys = self._run.client.keys(self._run.key("part:*"))
        if stale := [key for key in keys if int(key.split(":")[-2]) not in kept]:
            self._call("UNLINK", *stale)

    def versions(self) -> list[int]:
        """Those on offer, oldest first."""
        return [_version(entry) for entry in self._call("XRANGE", self._stream, "-", LAST_VERSION)]

    def is_spoiled(self) -> bool:
        return bool(self._call("XRANGE", self._stream, LAST_VERSION + 1, "+", "COUNT", 1))

    def wait_for_newer(self, version: int, block_ms: int) -> int | None:
        """The newest version, if within that time there is one above `version`."""
        reply = self._call("XREAD", "BLOCK", block_ms, "STREAMS", self._stream, version)
        newest = _version(reply[0][1][-1]) if reply else 0
        if newest > LAST_VERSION:
            raise UnavailableError("the weights stream has an entry that is not the learner's")
        return newest if newest > version else None

    def fetch(self, version: int) -> bytes:
        entries = self._call("XRANGE", self._stream, version, version)
        if not entries:
            raise UnavailableError(f"weight version {version} has been replaced")
        if not (entry := decoded(WeightVersion, entries[0][1][1])):
            raise InputError(f"the announcement of weight version {version} is damaged")
        parts = []
        for part in range(entry.parts):
            parts.append(self._call("GET", self._part(version, part)))
            if parts[-1] is None and version in self.versions():
                raise InputError(f"weight version {version} lacks a part")
            if parts[-1] is None:
                raise UnavailableError(f"weight version {version} has been replaced")
        data = b"".join(parts)
        if hashlib.sha256(data).hexdigest() != entry.sha256:
            raise InputError(f"weight version {version} does not match its hash")
        return data

    def _part(self, version: int, part: int) -> str:
        return self._run.key(f"part:{version}:{part}")


def _version(entry: Any) -> int:
    return int(entry[0].split(b"-")[0])
