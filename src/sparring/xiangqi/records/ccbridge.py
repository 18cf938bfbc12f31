"""CBR, the format of CCBridge, and its CBL libraries of CBR records.

A record's header is followed by the tree of moves, depth first, so the main line is the steps up
to the first that ends a line.
"""

import io
import itertools
import struct
from collections.abc import Iterator
from typing import BinaryIO

from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY
from sparring.xiangqi.records.main_line import RESULTS, Cursor, MainLine, Point
from sparring.xiangqi.records.scanner import MAX_GAME_MEGABYTES
from sparring.xiangqi.rules.board import FILES, RANKS

RECORD_MAGIC, LIBRARY_MAGIC = b"CCBridge Record", b"CCBridgeLibrary"
HEADER_SIZE, RESULT_AT, SIDE_AT, BOARD = 2214, 2076, 2116, slice(2120, 2210)
TEXTS = {
    "Title": slice(180, 308),
    "Event": slice(692, 756),
    "Red": slice(1076, 1140),
    "Black": slice(1300, 1364),
}
RED, BLACK = 1, 2
LETTERS = dict(enumerate("rnbakcp", start=1))  # a square holds 16 * side + one of these numbers
ENDS_LINE, HAS_COMMENT = 1, 4
NO_STEP = bytes(4)
EMPTY_RECORD = 2222  # bytes

# A library has a header, an index whose size the header gives, and then records in whole blocks.
LIBRARY_HEADER, INDEX_SIZE_AT, BLOCK = 66_624, 60, 4096
INDEX_ENTRY = struct.Struct("<4xI4xI260x")  # a record's first block, and its size in bytes


def read_cbr(data: bytes) -> MainLine:
    """Raises `EOFError` if the main line is not all there."""
    cursor = Cursor(data)
    line = _start(cursor.take(HEADER_SIZE))
    has_comment = cursor.number()
    if has_comment:
        cursor.take(cursor.number())
    has_next = cursor.left > 1  # a record without moves may end in a spare byte
    while has_next and len(line.moves) <= MAX_HISTORY:
        step = cursor.take(len(NO_STEP))
        if step == NO_STEP:
            break
        flags, _, source, target = step
        if flags & HAS_COMMENT:
            cursor.take(cursor.number())
        line.moves.append((_point(source), _point(target)))
        has_next = not flags & ENDS_LINE
    return line


def _start(header: bytes) -> MainLine:
    if not header.startswith(RECORD_MAGIC + b"\0") or header[RESULT_AT] not in RESULTS:
        raise InputError("it is damaged: it does not begin as a CBR record does")
    tags = {tag: _text(header[where]) for tag, where in TEXTS.items()}
    tags["Result"] = RESULTS[header[RESULT_AT]]
    line = MainLine(tags, black_begins=header[SIDE_AT] != RED)
    for square, piece in enumerate(header[BOARD]):
        side, number = divmod(piece, 16)
        if side in (RED, BLACK) and number in LETTERS:
            line.put(LETTERS[number], _point(square), is_red=side == RED)
    return line


def _point(square: int) -> Point:
    row, file = divmod(square, FILES)
    return file, RANKS - 1 - row


def _text(field: bytes) -> str:
    return field.decode("utf-16-le", errors="replace").partition("\0")[0]


def library_records(file: BinaryIO) -> Iterator[bytes]:
    sizes = _record_sizes(file)
    blocks: list[bytes] = []
    # The last record ends as the others do, where one more would begin.
    stream = itertools.chain(iter(lambda: file.read(BLOCK), b""), [RECORD_MAGIC])
    for number, block in enumerate(stream):
        if block.startswith(RECORD_MAGIC):
            record = b"".join(blocks)
            if record.strip(b"\0"):
                yield _trimmed(record, sizes.get(number - len(blocks), 0))
            blocks = []
        elif len(blocks) * BLOCK > MAX_GAME_MEGABYTES * 2**20:
            raise InputError(f"it is over the limit of {MAX_GAME_MEGABYTES} MB for one game")
        blocks.append(block)


def _record_sizes(file: BinaryIO) -> dict[int, int]:
    """By their first blocks. Leaves the file at the first block."""
    file_size = file.seek(0, io.SEEK_END)
    if file_size < LIBRARY_HEADER:
        raise InputError("the library is cut short")
    file.seek(INDEX_SIZE_AT)
    entries = int.from_bytes(file.read(4), "little")
    if file_size < LIBRARY_HEADER + INDEX_ENTRY.size * entries:
        raise InputError("the library is damaged or cut short")
    file.seek(LIBRARY_HEADER)
    sizes: dict[int, int] = {}
    for _ in range(entries):
        first_block, size = INDEX_ENTRY.unpack(file.read(INDEX_ENTRY.size))
        sizes.setdefault(first_block, size)
    return sizes


def _trimmed(record: bytes, size: int) -> bytes:
    """Past its size, a record's last block may hold old bytes that would read as moves. One
    without a comment or moves ends before the comment's length."""
    return record[:size].ljust(EMPTY_RECORD, b"\0") if 0 < size <= len(record) else record
