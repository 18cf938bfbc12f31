"""An append-only file of JSON lines: what has been done, so that it is not done again."""

import json
import math
import mmap
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from google.protobuf.json_format import ParseError

from sparring.errors import InputError
from sparring.storage.files import sync
from sparring.storage.syncing import sync_soon
from sparring.storage.upgrade import FORMAT, Kind, Record, upgrade

EntryT = TypeVar("EntryT")

MALFORMED = (AttributeError, KeyError, TypeError, ValueError, RecursionError, ParseError)


class Ledger(Generic[EntryT]):
    """One process appends, and any number read.

    A line that a crash tore is passed over, so its work is done again. Any other line that cannot
    be read is refused by its number. A file that is not there has no lines.
    """

    def __init__(self, path: Path, kind: Kind, parse: Callable[[Record], EntryT]) -> None:
        """`parse` is given each record in today's format, and may raise any of `MALFORMED`."""
        self.path = path
        self._kind = kind
        self._parse = parse

    def append(self, record: Mapping[str, object]) -> int:
        """Returns the line's offset. From now on it outlives this process, and in a moment it
        outlives the machine; `sync` waits for that."""
        line = json.dumps({"format": FORMAT, **record}).encode() + b"\n"
        with self.path.open("a+b") as file:
            offset = file.tell()
            if offset and os.pread(file.fileno(), 1, offset - 1) != b"\n":
                offset += file.write(b"\n")  # ends a torn line
            file.write(line)
        sync_soon(self.path)
        return offset

    def sync(self) -> None:
        if self.path.exists():
            sync(self.path)
            sync(self.path.parent)

    def __iter__(self) -> Iterator[EntryT]:
        return (entry for _, entry in self.with_offsets())

    def with_offsets(self) -> Iterator[tuple[int, EntryT]]:
        """Oldest first, with one line in memory at a time."""
        for offset, line in self._lines():
            if (entry := self._entry(offset, line)) is not None:
                yield offset, entry

    def at(self, offset: int) -> EntryT:
        """The offset is one that `append` or `with_offsets` gave."""
        entry = self._entry_at(offset)
        if entry is None:
            raise InputError(f"{self.path} was changed while it was in use")
        return entry

    def last(self, count: int) -> list[EntryT]:
        """Oldest first, at a cost that does not grow with the file."""
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        entries: list[EntryT] = []
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
        ):
            end = len(data)
            while end > 0 and len(entries) < count:
                offset = data.rfind(b"\n", 0, end - 1) + 1
                if (entry := self._entry(offset, data[offset:end])) is not None:
                    entries.append(entry)
                end = offset
        entries.reverse()
        return entries

    def spread(self, count: int) -> list[EntryT]:
        """So many of the first, so many of the last, and at most as many from evenly between."""
        offsets = [offset for offset, _ in self._lines()]
        if len(offsets) > 3 * count:
            between = offsets[count:-count]
            stride = math.ceil(len(between) / count)
            offsets = [*offsets[:count], *between[::stride], *offsets[-count:]]
        entries = map(self._entry_at, offsets)
        return [entry for entry in entries if entry is not None]

    def damaged(self, offset: int) -> InputError:
        """The error for a line that does not hold what it should."""
        number = self._number(offset)
        return InputError(f"{self.path} is damaged at line {number}; remove that line")

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        if not self.path.exists():
            return
        offset = 0
        with self.path.open("rb") as file:
            for line in file:
                yield offset, line
                offset += len(line)

    def _entry_at(self, offset: int) -> EntryT | None:
        with self.path.open("rb") as file:
            file.seek(offset)
            return self._entry(offset, file.readline())

    def _entry(self, offset: int, line: bytes) -> EntryT | None:
        """None for a torn line."""
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if _may_be_torn(line):
                return None
            raise self.damaged(offset) from None
        try:
            return self._parse(upgrade(self._kind, record, "it"))
        except InputError as error:
            raise InputError(f"{self.path}, line {self._number(offset)}: {error}") from None
        except MALFORMED:
            raise self.damaged(offset) from None

    def _number(self, offset: int) -> int:
        """Counted only for an error, since a line may have been found from the end."""
        return sum(1 for start, _ in self._lines() if start <= offset)


def _may_be_torn(line: bytes) -> bool:
    """A kill leaves the beginning of a record, and a power cut may leave zeros anywhere in it."""
    return line.startswith(b"{") or b"\0" in line or line.isspace()
