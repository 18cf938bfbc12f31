"""Text files as people save them."""

import codecs
import contextlib
from collections.abc import Sequence
from pathlib import Path

from sparring.errors import InputError


def read_text(path: Path, *, limit_mb: int) -> str:
    if not (texts := decodings(read_bytes(path, limit_mb=limit_mb), ["gb18030"])):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or GBK; save it as UTF-8")
    return texts[0]


def read_bytes(path: Path, *, limit_mb: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit_mb * 2**20 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit_mb * 2**20:
        raise InputError(f"{path} is over the limit of {limit_mb} MB")
    return data


def decodings(data: bytes, legacy: Sequence[str]) -> list[str]:
    """UTF-16 by its mark, else UTF-8, else each legacy encoding that fits.

    Lines end in a newline alone.
    """
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    texts = []
    for encoding in ("utf-16",) if marked else ("utf-8-sig", *legacy):
        with contextlib.suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                texts.append(text.replace("\r\n", "\n").replace("\r", "\n"))
                if encoding not in legacy:
                    break
    return texts
