"""XQF, CBR and CBL libraries of CBR records, which `cchess` decodes.

Left to itself it drops a move that it thinks illegal, and stops quietly where a file is cut. So it
is given a board that allows everything and a reader that notices the end, and our rules judge.
"""

import contextlib
import importlib
import io
import itertools
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO
from unittest import mock

import numpy as np

from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY
from sparring.xiangqi.records.replay import Record, replayed
from sparring.xiangqi.rules.board import FILES, RANKS
from sparring.xiangqi.rules.notation import KIND_OF, Setup, format_fen

MAGIC = {"xqf": b"XQ", "cbr": b"CCBridge Record", "cbl": b"CCBridgeLibrary"}
MAX_RECORD_MEGABYTES = 16
# A library has a header, an index whose size the header gives, and then records in whole blocks.
LIBRARY_HEADER, INDEX_SIZE_AT, BLOCK = 66_624, 60, 4096
EMPTY_RECORD = 2222  # bytes
INDEX_ENTRY = struct.Struct("<4xI4xI260x")  # a record's first block, and its size in bytes
DECODERS = {"xqf": "XQFBuffDecoder", "cbr": "CbrBuffDecoder"}
READERS = {"xqf": "read_from_xqf", "cbr": "read_from_cbr_buffer"}
TAGS = {"title": "Title", "event": "Event", "red": "Red", "black": "Black", "result": "Result"}
HAS_NEXT = 0x80
DAMAGE = (struct.error, LookupError, ValueError, TypeError, EOFError)

Point = tuple[int, int]  # file, rank


class _Step:
    def __init__(self, source: Point, target: Point) -> None:
        self.source, self.target = source, target
        self.board = SimpleNamespace(move_player=None)
        self.next: _Step | None = None

    def append_next_move(self, step: "_Step") -> None:
        self.next = self.next or step  # the main line comes first

    def add_sibling(self, _: "_Step") -> None:
        """A variation on the first move."""


class _Board:
    def __init__(self) -> None:
        self.squares = np.zeros((RANKS, FILES), np.int8)
        self.move_player: Any = None
        self.steps = 0

    def copy(self) -> "_Board":
        return self

    def put_fench(self, letter: str, point: Point) -> None:
        self.squares[point[::-1]] = KIND_OF[letter.lower()] * (1 if letter.isupper() else -1)

    def get_fench(self, _: Point) -> str:
        return "P"

    def is_valid_move(self, *_: Point) -> bool:
        return True

    def move(self, source: Point, target: Point) -> _Step:
        self.steps += 1
        return _Step(source, target)


def read_binary(path: Path, file: BinaryIO, kind: str) -> Iterator[Record | InputError]:
    if kind != "cbl" and file.seek(0, io.SEEK_END) > MAX_RECORD_MEGABYTES * 2**20:
        raise _too_large()
    file.seek(0)
    # cchess reads XQF only from a path, which for a file in gzip is that of its unpacked copy.
    on_disk = Path(getattr(file, "name", path))
    sources = _library(file) if kind == "cbl" else iter([on_disk if kind == "xqf" else file.read()])
    for source in sources:
        try:
            game, board = _decoded(source, "xqf" if kind == "xqf" else "cbr")
            # A library's title page is a record with an empty board.
            if kind != "cbl" or game is None or board.steps or board.squares.any():
                yield _judged(game, board)
        except InputError as error:
            yield error


def _library(file: BinaryIO) -> Iterator[bytes]:
    """Its records. cchess's own walk holds the whole file, and stops at the first bad record."""
    if len(header := file.read(LIBRARY_HEADER)) < LIBRARY_HEADER:
        raise InputError("the library is cut short")
    (entries,) = struct.unpack_from("<I", header, INDEX_SIZE_AT)
    if file.seek(0, io.SEEK_END) < LIBRARY_HEADER + INDEX_ENTRY.size * entries:
        raise InputError("the library is damaged or cut short")
    file.seek(LIBRARY_HEADER)
    # Past a record's size, its last block may hold old bytes that would read as moves.
    sizes: dict[int, int] = {}
    for _ in range(entries):
        first_block, size = INDEX_ENTRY.unpack(file.read(INDEX_ENTRY.size))
        sizes.setdefault(first_block, size)
    blocks: list[bytes] = []
    for number, block in enumerate(
        itertools.chain(iter(lambda: file.read(BLOCK), b""), [MAGIC["cbr"]])
    ):
        if block.startswith(MAGIC["cbr"]):
            if (record := b"".join(blocks)).strip(b"\0"):
                yield _trimmed(record, sizes.get(number - len(blocks), 0))
            blocks = []
        elif len(blocks) * BLOCK > MAX_RECORD_MEGABYTES * 2**20:
            raise _too_large()
        blocks.append(block)


def _trimmed(record: bytes, size: int) -> bytes:
    """One without a comment or moves ends before the comment's length, which cchess wants."""
    return record[:size].ljust(EMPTY_RECORD, b"\0") if 0 < size <= len(record) else record


def _too_large() -> InputError:
    return InputError(f"it is over the limit of {MAX_RECORD_MEGABYTES} MB for one game")


def _judged(game: Any, board: _Board) -> Record:
    if game is None:
        raise InputError("it is damaged: it does not begin as a CBR record does")
    steps = [game.first_move] if game.first_move else []
    while steps and steps[-1].next:
        steps.append(steps[-1].next)
    moves = ["".join(f"{chr(97 + f)}{r}" for f, r in (s.source, s.target)) for s in steps]
    if steps:  # XQF does not say who begins
        file, rank = steps[0].source
        black = 0 <= rank < RANKS and file < FILES and board.squares[rank, file] < 0
    else:
        black = board.move_player.color == importlib.import_module("cchess").BLACK
    tags = {tag: game.info[key] for key, tag in TAGS.items() if game.info.get(key)}
    fen = format_fen(Setup(board.squares.ravel(), int(black)))
    return replayed(fen, moves).record(tags, tags.get("Result", "*"))


def _decoded(source: Path | bytes, kind: str) -> tuple[Any, _Board]:
    module, board = importlib.import_module(f"cchess.read_{kind}"), _Board()

    class Watchful(getattr(module, DECODERS[kind])):  # type: ignore[misc]
        promised = False  # that there is a first move

        def read_bytes(self, size: int) -> Any:
            at_root, data = not self.index, super().read_bytes(size)
            if len(data) < size and (data or board.steps or self.promised):
                raise EOFError
            self.promised |= at_root and kind == "xqf" and bool(data[2] & HAS_NEXT)
            return data

        def read_str(self, size: int) -> Any:
            if self.index + size > self.length:
                raise EOFError
            return super().read_str(size)

        def is_end(self) -> bool:
            return not board.steps and bool(super().is_end())

    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(depth + MAX_HISTORY)  # it recurses once a move
    try:
        with (
            mock.patch.object(module, "ChessBoard", lambda: board),
            mock.patch.object(module, DECODERS[kind], Watchful),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            return getattr(module, READERS[kind])(source), board
    except RecursionError:
        raise InputError(f"it has over the limit of {MAX_HISTORY} moves") from None
    except DAMAGE:
        moves = f" after {board.steps} moves" if board.steps else ""
        raise InputError(f"it is damaged or cut short{moves}") from None
    finally:
        sys.setrecursionlimit(depth)
