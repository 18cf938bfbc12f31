"""Text files as people save them."""

import contextlib
import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from sparring.errors import InputError

# Without a byte order mark, the first that fits is taken: a few Chinese words among much ASCII are
# too little for statistics. Nearly all of Big5 fits GBK, so only GBK's common part comes before it.
# The values are what the file is then read as.
ENCODINGS = {
    "utf-8": "utf-8",
    "gb2312": "gb18030",
    "cp950": "cp950",  # Big5, as Windows has it
    "gb18030": "gb18030",
    "cp1252": "cp1252",
}
BYTE_ORDER_MARK = "\ufeff"
NOT_TEXT = "is not text in UTF-8, UTF-16, GBK or Big5; save it as UTF-8"
EXAMINED_BYTES = 2**20
GZIP_MAGIC = b"\x1f\x8b"
MAX_PIPE_MEGABYTES = 32
BLOCK = 2**18  # bytes


def read_text(path: Path, *, limit_mb: int) -> str:
    """Lines end in a newline alone."""
    try:
        with (
            opened(path, limit_mb=limit_mb) as file,
            io.TextIOWrapper(file, encoding_of(file)) as decoded,
        ):
            text = decoded.read()
    except UnicodeError:
        raise InputError(f"{path} {NOT_TEXT}") from None
    if "\0" in text:
        raise InputError(f"{path} {NOT_TEXT}")
    return text.removeprefix(BYTE_ORDER_MARK)


@contextlib.contextmanager
def opened(path: Path, *, limit_mb: int) -> Iterator[BinaryIO]:
    """A file that can be rewound, and unpacked if it is in gzip. A pipe cannot be rewound, so it
    is held in memory, under a lower limit."""
    try:
        with path.open("rb") as file:
            source: BinaryIO = file
            if not path.is_file():
                limit_mb = min(limit_mb, MAX_PIPE_MEGABYTES)
                source = io.BytesIO(file.read(limit_mb * 2**20 + 1))
            if source.seek(0, io.SEEK_END) > limit_mb * 2**20:
                raise InputError(f"{path} is over the limit of {limit_mb} MB")
            source.seek(0)
            is_packed = source.read(len(GZIP_MAGIC)) == GZIP_MAGIC
            source.seek(0)
            with _unpacked(source, path, limit_mb) if is_packed else source as plain:
                yield plain
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@contextlib.contextmanager
def _unpacked(packed: BinaryIO, path: Path, limit_mb: int) -> Iterator[BinaryIO]:
    with tempfile.NamedTemporaryFile() as plain, gzip.GzipFile(fileobj=packed) as unpacker:
        try:
            while block := unpacker.read(BLOCK):
                plain.write(block)
                if plain.tell() > limit_mb * 2**20:
                    raise InputError(f"{path} unpacks to over the limit of {limit_mb} MB")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from None
        plain.seek(0)
        yield cast(BinaryIO, plain.file)


def encoding_of(file: BinaryIO) -> str:
    """Leaves the file at its start. Raises `UnicodeError` if none of `ENCODINGS` fits."""
    from bs4 import UnicodeDammit  # slow to import

    file.seek(0)
    start = b"".join(file.readlines(EXAMINED_BYTES))  # whole lines, so that no character is cut
    file.seek(0)
    # It complains of empty text. Any bytes fit Latin-1, so it never goes on to ask whichever
    # detector happens to be installed.
    found = UnicodeDammit(start + b"  ", user_encodings=[*ENCODINGS, "latin-1"])
    if found.detector.sniffed_encoding:
        return found.detector.sniffed_encoding
    if found.original_encoding not in ENCODINGS:
        raise UnicodeError("the file is not text")
    return ENCODINGS[found.original_encoding]
