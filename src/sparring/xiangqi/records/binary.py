"""Checks the main lines of XQF, CBR and CBL files.

They are not read by `cchess`, which drops a move that it thinks illegal and stops quietly where a
file is cut: either would make one game read as another.
"""

import io
import string
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from sparring.errors import InputError
from sparring.xiangqi.records import ccbridge
from sparring.xiangqi.records.main_line import MainLine, Point
from sparring.xiangqi.records.replay import Record, replayed
from sparring.xiangqi.records.scanner import MAX_GAME_MEGABYTES
from sparring.xiangqi.records.xqf import read_xqf
from sparring.xiangqi.rules.board import FILES, RANKS
from sparring.xiangqi.rules.notation import Setup, format_fen

MAGIC = {"xqf": b"XQ", "cbr": ccbridge.RECORD_MAGIC, "cbl": ccbridge.LIBRARY_MAGIC}


def read_binary(file: BinaryIO, kind: str) -> Iterator[Record | InputError]:
    """`kind` is a key of `MAGIC`."""
    for data in _records(file, kind):
        try:
            line = read_xqf(data) if kind == "xqf" else ccbridge.read_cbr(data)
            is_title_page = kind == "cbl" and not line.moves and not line.squares.any()
            if not is_title_page:
                yield _judged(line)
        except EOFError:
            yield InputError("it is damaged or cut short")
        except InputError as error:
            yield error


def _records(file: BinaryIO, kind: str) -> Iterable[bytes]:
    if kind == "cbl":
        return ccbridge.library_records(file)
    if file.seek(0, io.SEEK_END) > MAX_GAME_MEGABYTES * 2**20:
        raise InputError(f"it is over the limit of {MAX_GAME_MEGABYTES} MB for one game")
    file.seek(0)
    return [file.read()]


def _judged(line: MainLine) -> Record:
    fen = format_fen(Setup(line.squares.ravel(), int(_black_begins(line))))
    moves = [_square(source) + _square(target) for source, target in line.moves]
    tags = {tag: value for tag, value in line.tags.items() if value}
    return replayed(fen, moves).record(tags, tags["Result"])


def _black_begins(line: MainLine) -> bool:
    """The first move tells, since XQF's header does not."""
    if not line.moves:
        return line.black_begins
    (file, rank), _ = line.moves[0]
    return 0 <= rank < RANKS and file < FILES and bool(line.squares[rank, file] < 0)


def _square(point: Point) -> str:
    file, rank = point
    return f"{string.ascii_lowercase[file]}{rank}"
