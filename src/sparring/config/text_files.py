"""Text files as people save them. chardet names the encoding."""

import contextlib
import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, cast

import chardet

from sparring.errors import InputError

# The fewer there are, the surer the choice: beside Windows-1252, a lone 旧 in GBK reads as ¾É.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030")
LEGACY_ENCODINGS = (*ENCODINGS, "big5hkscs", "cp1252")  # for games, which old programs saved
GZIP_MAGIC = b"\x1f\x8b"
MAX_PIPE_MEGABYTES = 32
SAMPLE, BLOCK = 2**14, 2**18  # bytes
ASCII = bytes(range(1, 128))
ASCII_RUN = re.compile(b"[%b]{3,}|\0{3,}" % re.escape(ASCII))


def read_text(path: Path, *, limit_mb: int, encodings: Sequence[str] = ENCODINGS) -> str:
    """Lines end in a newline alone."""
    with (
        contextlib.suppress(UnicodeError),
        opened(path, limit_mb=limit_mb) as file,
        as_text(file, encodings) as decoded,
    ):
        if "\0" not in (text := decoded.read()):
            return text
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or GBK; save it as UTF-8")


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


def as_text(
    file: BinaryIO, encodings: Sequence[str] = ENCODINGS, errors: str = "strict"
) -> io.TextIOWrapper:
    """The file from its start, decoded as it is read. Raises `UnicodeError` if it is binary."""
    encoding = chardet.detect(
        _sample(file),
        max_bytes=SAMPLE,
        include_encodings=encodings,
        no_match_encoding="gb18030",
        compat_names=False,
    )["encoding"]
    if not encoding:
        raise UnicodeError("the file is not text")
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors)


def _sample(file: BinaryIO) -> bytes:
    """The file's start, with its runs of ASCII or zeros cut short. They say nothing of the
    encoding, may go on for megabytes, and would outweigh a few Chinese words."""
    file.seek(0)
    sample = b""
    while len(sample) <= SAMPLE and (block := file.read(BLOCK)):
        sample += ASCII_RUN.sub(_shortened, block if sample else block.lstrip(ASCII))
    return sample


def _shortened(run: re.Match[bytes]) -> bytes:
    """Its first byte may end a GBK character, and UTF-16 needs its bytes kept in pairs."""
    return run[0][:1].replace(b"\0", b" ") + b" " * (1 - len(run[0]) % 2)
