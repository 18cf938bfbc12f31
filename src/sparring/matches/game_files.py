"""Files of games, in PGN or PHH. Games are added to one, and what it holds is never lost."""

import fcntl
import hashlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sparring.config.text_files import BYTE_ORDER_MARK, encoding_of
from sparring.errors import InputError, printable
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.storage.disk import disk_watched
from sparring.storage.output_file import check_output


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
PLAYERS_LINE = re.compile(r"(?m)^(?:\[(?:Red|White|Black) |players = ).*")
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
RUN_SUFFIX = re.compile(r":(best|first|v[0-9]+)$")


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
        self.path = path
        self._format = record_format
        self._syntax = SYNTAXES[record_format]
        self._held = _Held(set(), 0, "utf-8")
        self._size = 0  # of the file, when `_held` was true of it
        if path.exists():
            with path.open("rb") as file:
                self._read(file)

    def add(
        self, texts: Iterable[str], players: Sequence[PlayerSpec] = (), *, again: bool = False
    ) -> None:
        """A game that the file holds is left out, unless it was really played `again`.
        Each model among the `players` is named with its version."""
        names = _lasting_names(players)
        with disk_watched(self.path), self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # two matches may share a file
            self._read(file)
            new = self._new_games(texts, names, again)
            try:
                self._write(file, new)
            except BaseException:
                os.ftruncate(file.fileno(), self._size)
                raise
            self._size = file.seek(0, os.SEEK_END)

    def _new_games(
        self, texts: Iterable[str], names: Mapping[str, str], again: bool
    ) -> Iterator[str]:
        for text in texts:
            typed = PATH_SPELLING.sub("", text)
            named = PATH_SPELLING.sub("", _renamed(text, names)) if names else typed
            # The file may have it under the labels, as a tournament's own file has.
            if again or self._held.games.isdisjoint(map(self._key, {typed, named})):
                yield named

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
        games = set()
        last_number = 0
        try:
            text = io.TextIOWrapper(file, encoding_of(file), errors="replace")
            for lines in self._games(line.removeprefix(BYTE_ORDER_MARK) for line in text):
                games.add(self._key("\n".join(lines)))
                numbers = (int(found[1]) for found in map(HAND_NUMBER.match, lines) if found)
                last_number = max(last_number, *numbers, 0)
        except UnicodeError:
            raise self._foreign() from None
        encoding = text.encoding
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
        return InputError(f"{self.path} is not {name}, so games cannot be added; name another file")


def _lasting_names(players: Sequence[PlayerSpec]) -> dict[str, str]:
    """By label, both in quotes. `RUN` is another player tomorrow, and Ordo goes by names."""
    names: dict[str, str] = {}
    for player in players:
        if not isinstance(player, ModelSpec):
            continue
        typed = printable(player.name)
        options = player.label.removeprefix(typed)
        name = f"{RUN_SUFFIX.sub('', typed)}:v{player.model.version}{options}"
        if _in_quotes(name) in names.values():  # as when `RUN` meets `RUN:best`
            name += " (2)"
        names[_in_quotes(player.label)] = _in_quotes(name)
    return names


def _in_quotes(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)  # PGN and PHH escape as JSON does


def _renamed(game: str, names: Mapping[str, str]) -> str:
    def renamed_line(line: re.Match[str]) -> str:
        return QUOTED.sub(lambda name: names.get(name[0], name[0]), line[0])

    return PLAYERS_LINE.sub(renamed_line, game)


def entry(record_format: str, text: str, number: int) -> str:
    """A game as it stands at that place in a file. Each hand there has a number of its own."""
    if record_format != "phh":
        return text
    numbered = re.sub(r"(?m)^hand = [0-9]+$", f"hand = {number}", text)
    return f"[{number}]\n{numbered}\n"
