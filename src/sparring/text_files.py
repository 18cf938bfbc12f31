"""Text files as people save them."""

import codecs
from pathlib import Path

from sparring.errors import InputError


def read_text(path: Path, *, limit_mb: int) -> str:
    """UTF-8 or UTF-16 by its mark, else UTF-8, else GBK; lines end in a newline alone."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_mb * 2**20 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit_mb * 2**20:
        raise InputError(f"{path} is over the limit of {limit_mb} MB")
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if marked else ("utf-8-sig", "gb18030"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or GBK; save it as UTF-8")
