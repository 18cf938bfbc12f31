"""Any record file, by what is in it. Games are read one at a time, so a file may be large."""

import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from sparring.config import text_files
from sparring.errors import InputError, quoted
from sparring.xiangqi.records import dhtmlxq
from sparring.xiangqi.records.binary import MAGIC, read_binary
from sparring.xiangqi.records.coordinates import FIRST_RANKS
from sparring.xiangqi.records.pgn import parse_pgn
from sparring.xiangqi.records.replay import Record

SUFFIXES = (".pgn", ".pgns", ".wxf", ".ubb", ".xqf", ".cbr", ".cbl")
MAX_MEGABYTES = 1024
NAMED_ENCODINGS = {
    "utf-8": "utf-8-sig",
    "utf-16": "utf-16",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "windows-1252": "cp1252",
}
HEAD, BLOCK = 4096, 2**19  # bytes, characters
TEXT_START = 16  # characters; a NUL after these is damage, as a cut download leaves
PGN_TAG = re.compile(r'^[ \t]*\[\w+ "', re.MULTILINE)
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
                if not file.closed:  # text closes it on reading the last block
                    on_progress(file.tell())
        except InputError as error:
            raise InputError(f"{path}, from game {number + 1} on: {error}") from None
    if not number:
        raise InputError(f"{path} holds no game: it has neither tags nor moves")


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
            return read_binary(path, file, kind)
    if (kind := suffix_of(path)[1:]) in MAGIC:
        raise InputError(f"{path} does not begin as a file of the {kind.upper()} format does")
    if CBF in head:
        raise InputError(f"{path} is CBF, which cannot be read; export it as PGN")
    # A damaged byte becomes U+FFFD, which no move holds, so it costs one game at the most.
    text: TextIO
    try:
        if encoding:
            file.seek(0)
            text = io.TextIOWrapper(file, NAMED_ENCODINGS[encoding], errors="replace")
        else:
            text = text_files.as_text(file, text_files.LEGACY_ENCODINGS, errors="replace")
        first = next(blocks := _blocks(text), "")
    except UnicodeError:
        first = "\0"
    if "\0" in first[:TEXT_START]:
        raise InputError(f"{path} is not text in UTF-8, UTF-16, GBK or Big5; save it as UTF-8")
    blocks = itertools.chain([first], blocks)
    is_dhtmlxq = dhtmlxq.MARK.search(first) and not PGN_TAG.search(first)
    games = dhtmlxq.parse_dhtmlxq(blocks) if is_dhtmlxq else parse_pgn(blocks, ranks)
    if encoding or text.encoding.startswith("utf"):
        return games
    return (_with_encoding_hint(found, text.encoding) for found in games)


def _with_encoding_hint(found: Record | InputError, encoding: str) -> Record | InputError:
    """One damaged byte is enough to make UTF-8 look like another encoding."""
    if isinstance(found, InputError) and "is not a move" in str(found):
        return InputError(f"{found} (read as {encoding}; if that is wrong, give --encoding)")
    return found


def _blocks(text: TextIO) -> Iterator[str]:
    with text:
        while block := text.read(BLOCK):
            yield block + text.readline(BLOCK)
