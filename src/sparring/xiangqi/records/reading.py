"""Any record file, by what is in it. Games are read one at a time, so a file may be large."""

import contextlib
import functools
import io
import itertools
import re
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import BinaryIO

from sparring.config import text_files
from sparring.errors import InputError, quoted
from sparring.xiangqi.records import dhtmlxq
from sparring.xiangqi.records.binary import MAGIC, read_binary
from sparring.xiangqi.records.coordinates import FIRST_RANKS
from sparring.xiangqi.records.pgn import parse_pgn, ranks_used
from sparring.xiangqi.records.replay import Record

SUFFIXES = (".pgn", ".pgns", ".wxf", ".ubb", ".xqf", ".cbr", ".cbl")
MAX_MEGABYTES = 1024
NAMED_ENCODINGS = {
    "utf-8": "utf-8-sig",
    "utf-16": "utf-16",
    "utf-16-le": "utf-16-le",  # without a byte order mark
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "windows-1252": "cp1252",
}
HEAD, BLOCK = 4096, 2**19  # bytes, characters
TEXT_START = 16  # characters; a NUL after these is damage, as a cut download leaves
PGN_TAG = re.compile(r'^[ \t]*\[\w+ "', re.MULTILINE)
UNDECODED = "\ufffd"
CBF = b"<ChineseChessRecord"


def read_records(path: Path, ranks: str | None = None, encoding: str | None = None) -> list[Record]:
    """All of the file's games, or the first refusal."""
    records = []
    for found in stream_records(path, ranks, encoding=encoding):
        if isinstance(found, InputError):
            raise found
        records.append(found)
    return records


def stream_records(
    path: Path,
    ranks: str | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
    encoding: str | None = None,
) -> Iterator[Record | InputError]:
    """Each game, or why it is refused. Raises `InputError` where the rest cannot be read.

    `on_progress` is told how many bytes have been read.
    """
    check_options(ranks, encoding)
    number = 0
    with text_files.opened(path, limit_mb=MAX_MEGABYTES) as file:
        games = _games(path, file, ranks, encoding)
        try:
            for number, found in enumerate(games, start=1):
                if isinstance(found, InputError):
                    found = InputError(f"{path}, game {number}: {found}")
                yield found
                on_progress(file.tell())
        except InputError as error:
            raise InputError(f"{path}, from game {number + 1} on: {error}") from None
    if not number:
        raise InputError(f"{path} holds no game: it has neither tags nor moves")


def text_records(text: str, ranks: str | None) -> Iterator[Record | InputError]:
    """Each game of text that somebody pasted, or why it is refused."""
    return _text_games("what was pasted", io.BytesIO(text.encode(errors="replace")), ranks, "utf-8")


def suffix_of(path: Path) -> str:
    """Before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_options(ranks: str | None, encoding: str | None) -> None:
    if encoding not in (None, *NAMED_ENCODINGS):
        raise InputError(f"--encoding is one of {', '.join(NAMED_ENCODINGS)}, not {encoding!r:.60}")
    if ranks is not None and ranks not in FIRST_RANKS:
        raise InputError(f"--ranks is {' or '.join(FIRST_RANKS)}, not {quoted(ranks)}")


def _games(
    path: Path, file: BinaryIO, ranks: str | None, encoding: str | None
) -> Iterator[Record | InputError]:
    head = file.read(HEAD)
    for kind, magic in MAGIC.items():
        if head.startswith(magic) and b"\0" in head:
            return read_binary(file, kind)
    if (kind := suffix_of(path)[1:]) in MAGIC:
        raise InputError(f"{path} does not begin as a file of the {kind.upper()} format does")
    if CBF in head:
        raise InputError(f"{path} is CBF, which cannot be read; export it as PGN")
    return _text_games(path, file, ranks, encoding)


def _text_games(
    path: Path | str, file: BinaryIO, ranks: str | None, named: str | None
) -> Iterator[Record | InputError]:
    try:
        encoding = NAMED_ENCODINGS[named] if named else text_files.encoding_of(file)
        blocks = _blocks(file, encoding)
        first = next(blocks, "").removeprefix(text_files.BYTE_ORDER_MARK)
    except UnicodeError:
        if named:  # of those, only "utf-16" refuses any bytes
            raise InputError(f"{path} has no byte order mark; give --encoding utf-16-le") from None
        raise InputError(f"{path} {text_files.NOT_TEXT}, or give --encoding") from None
    if "\0" in first[:TEXT_START]:
        raise InputError(f"{path} {text_files.NOT_TEXT}")

    @functools.cache
    def ranks_of_file() -> set[str]:
        place = file.tell()
        with contextlib.closing(_blocks(file, encoding)) as again:
            found = ranks_used(again)
        file.seek(place)
        return found

    whole = itertools.chain([first], blocks)
    if dhtmlxq.MARK.search(first) and not PGN_TAG.search(first):
        games = dhtmlxq.parse_dhtmlxq(whole)
    else:
        games = parse_pgn(whole, ranks, ranks_of_file)
    return games if named else (_with_encoding_hint(found, encoding) for found in games)


def _with_encoding_hint(found: Record | InputError, encoding: str) -> Record | InputError:
    """One damaged byte is enough to make UTF-8 look like another encoding."""
    if not isinstance(found, InputError) or "is not a move" not in str(found):
        return found
    if encoding.startswith("utf") and UNDECODED not in str(found):
        return found
    return InputError(f"{found} (read as {encoding}; if that is wrong, give --encoding)")


def _blocks(file: BinaryIO, encoding: str) -> Generator[str, None, None]:
    """From the file's start, each of whole lines. The file stays open."""
    file.seek(0)
    # A damaged byte becomes UNDECODED, which no move holds, so it costs one game at the most.
    text = io.TextIOWrapper(file, encoding, errors="replace")
    try:
        while block := text.read(BLOCK):
            yield block + text.readline(BLOCK)
    finally:
        if not file.closed:
            text.detach()
