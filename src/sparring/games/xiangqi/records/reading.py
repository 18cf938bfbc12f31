"""Any record file, by what is in it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sparring.errors import InputError
from sparring.games.xiangqi.records import descriptive
from sparring.games.xiangqi.records.binary import MAGIC, read_binary
from sparring.games.xiangqi.records.pgn import parse_pgn
from sparring.games.xiangqi.records.replay import Record
from sparring.games.xiangqi.records.tokens import normalised
from sparring.text_files import decodings, read_bytes

SUFFIXES = (".pgn", ".xqf", ".cbr")
MAX_MEGABYTES = 16
ENCODINGS = ("gb18030", "cp950", "big5hkscs", "cp1252")
OTHER_FORMATS = {
    b"CCBridgeLibrary": "a CBL library",
    b"[DhtmlXQ": "DhtmlXQ",
    b"<ChineseChessRecord": "CBF",
}
COMMON = {"gb2312": (b"\xb0\xa1", b"\xd7\xf9"), "big5": (b"\xa4\x40", b"\xc6\x7e")}
SAMPLE = 20_000  # characters, to tell encodings apart by


def read_records(path: Path) -> list[Record]:
    data, records = read_bytes(path, limit_mb=MAX_MEGABYTES), list[Record]()
    found = _games(path, data)
    try:
        records.extend(found)
    except InputError as error:
        raise InputError(f"{path}, game {len(records) + 1}: {error}") from None
    if not records:
        _check_not_other(path, data)
        raise InputError(f"{path} holds no game: it has neither tags nor moves")
    return records


def _games(path: Path, data: bytes) -> Iterator[Record]:
    for kind, magic in MAGIC.items():
        if data.startswith(magic) and b"\0" in data:
            return (read_binary(path, binary) for binary in [kind])
        if path.suffix.lower() == f".{kind}":
            raise InputError(f"{path} does not begin as a file of the {kind.upper()} format does")
    if not (texts := decodings(data, ENCODINGS)):
        _check_not_other(path, data)
        raise InputError(f"{path} is not text in UTF-8, UTF-16, GBK or Big5; save it as UTF-8")
    return parse_pgn(max(texts, key=_plausibility))


def _check_not_other(path: Path, data: bytes) -> None:
    for mark, name in OTHER_FORMATS.items():
        if mark in data[:SAMPLE]:
            raise InputError(f"{path} is {name}, which cannot be read; export it as PGN")


def _plausibility(text: str) -> tuple[int, int]:
    """Most bytes decode as both GBK and Big5, but as moves and everyday characters in only one."""
    sample = normalised(text[:SAMPLE])
    return len(descriptive.MOVE.findall(sample)), sum(map(_is_common, sample))


def _is_common(sign: str) -> bool:
    for encoding, (first, last) in COMMON.items():
        with contextlib.suppress(UnicodeEncodeError):
            if not sign.isascii() and first <= sign.encode(encoding) <= last:
                return True
    return False
