"""Files of games, in PGN or PHH. Games are added to one, and what it holds is never lost."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sparring.config.text_files import LEGACY_ENCODINGS, as_text
from sparring.errors import InputError
from sparring.storage.files import check_output, disk_watched


class _Syntax(NamedTuple):
    name: str
    begins: re.Pattern[str]  # a line of a game's heading
    incidental: re.Pattern[str]  # a line that does not make it another game


SYNTAXES = {
    "pgn": _Syntax("PGN", re.compile(r'\[\w+ "'), re.compile(r'\[(Date|Event|White) "')),
    "phh": _Syntax("PHH", re.compile(r"\[[^\[\]=,]+\]\s*(#|$)"), re.compile(r"\[|hand *=|#")),
}
HAND_NUMBER = re.compile(r"""(?:\[\s*["']?|hand *= *)([0-9]{1,18})\b""")
PATH_SPELLING = re.compile(r'(?<=")\./|(?<=\w)/(?=[":])')  # `./runs/a/` is the player `runs/a`
BYTE_ORDERS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class _Held(NamedTuple):
    games: set[bytes]  # their keys
    last_number: int  # of a hand
    encoding: str


class GameFile:
    """Its constructor checks the file, before any game is played."""

    def __init__(self, path: Path, record_format: str, inputs: Iterable[Path] = ()) -> None:
        if record_format == "phh" and path.suffix != ".phhs":
            raise InputError(f"--phh writes many hands to one file, so name it {path.stem}.phhs")
        if path.suffix == ".gz":
            raise InputError(f"games are added as plain text, so name the file {path.stem}")
        check_output(path, inputs, adds=True)
        self._path = path
        self._format = record_format
        self._syntax = SYNTAXES[record_format]
        self._held = _Held(set(), 0, "utf-8")
        self._size = 0  # of the file, when `_held` was true of it
        if path.exists():
            with path.open("rb") as file:
                self._read(file)

    def add(self, texts: Iterable[str], *, again: bool = False) -> None:
        """A game that the file holds is left out, unless it was really played `again`."""
        with disk_watched(self._path), self._path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # two matches may share a file
            self._read(file)
            plain = (PATH_SPELLING.sub("", text) for text in texts)
            new = (text for text in plain if again or self._key(text) not in self._held.games)
            try:
                self._write(file, new)
            except BaseException:
                os.ftruncate(file.fileno(), self._size)
                raise
            self._size = file.seek(0, os.SEEK_END)

    def _write(self, file: BinaryIO, texts: Iterable[str]) -> None:
        number, encoding = self._held.last_number, self._held.encoding
        # The last line may lack its end, and PGN needs an empty line before a game.
        ending = "\n\n".encode(encoding)
        tail = os.pread(file.fileno(), len(ending), max(self._size - len(ending), 0))
        gap = "\n\n" if tail not in (b"", ending) else ""
        with open(file.fileno(), "ab", buffering=0, closefd=False) as raw:
            for text in texts:
                number += 1
                data = (gap + entry(self._format, text, number)).encode(encoding, "replace")
                while data:
                    data = data[raw.write(data) :]
                gap = ""
        os.fsync(file.fileno())
        self._held = self._held._replace(last_number=number)

    def _read(self, file: BinaryIO) -> None:
        size = file.seek(0, os.SEEK_END)
        if size == self._size:
            return
        games, last_number = set(), 0
        try:
            text = as_text(file, LEGACY_ENCODINGS, errors="replace")
            for lines in self._games(text):
                games.add(self._key("\n".join(lines)))
                numbers = (int(found[1]) for found in map(HAND_NUMBER.match, lines) if found)
                last_number = max(last_number, *numbers, 0)
        except UnicodeError:
            raise self._foreign() from None
        mark = os.pread(file.fileno(), 2, 0)
        encoding = BYTE_ORDERS.get(mark) or text.encoding.removesuffix("-sig")
        text.detach()
        self._held, self._size = _Held(games, last_number, encoding), size

    def _games(self, text: Iterable[str]) -> Iterator[list[str]]:
        """Each one's lines. A heading after anything else begins the next."""
        lines: list[str] = []
        has_heading = in_heading = has_text = False
        for line in filter(None, map(str.strip, text)):
            is_heading = bool(self._syntax.begins.match(line))
            if is_heading and not in_heading and lines:
                yield lines
                lines = []
            lines.append(line)
            in_heading = is_heading
            has_heading |= is_heading
            has_text |= not line.startswith(("#", ";", "%"))
        if has_text and not has_heading:
            raise self._foreign()
        yield lines

    def _key(self, game: str) -> bytes:
        lines = [line for line in game.splitlines() if not self._syntax.incidental.match(line)]
        return hashlib.sha256(" ".join(" ".join(lines).split()).encode(errors="replace")).digest()

    def _foreign(self) -> InputError:
        name = self._syntax.name
        return InputError(
            f"{self._path} is not {name}, so games cannot be added; name another file"
        )


def entry(record_format: str, text: str, number: int) -> str:
    """A game as it stands at that place in a file. Each hand there has a number of its own."""
    if record_format != "phh":
        return text
    numbered = re.sub(r"(?m)^hand = [0-9]+$", f"hand = {number}", text)
    return f"[{number}]\n{numbered}\n"
