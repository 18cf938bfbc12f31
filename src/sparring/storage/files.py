"""Whole files, which a crash leaves either as they were or as they were to be."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from sparring.errors import InputError
from sparring.storage.upgrade import FORMAT, Kind, upgrade

PARTIAL = ".partial"


def write_whole(path: Path, data: bytes) -> None:
    write_parts(path, [data])


def write_parts(path: Path, parts: Iterable[bytes]) -> None:
    with written_whole(path) as file:
        file.writelines(parts)


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """Afterwards, or after a crash at any point, the file is the old one or the new one."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except (OSError, KeyboardInterrupt):
        partial.unlink(missing_ok=True)  # it may be what fills the disk
        raise
    rename_durably(partial, path)


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    sync(target.parent)


def sync(path: Path) -> None:
    """Wait until the disk has what a file holds, or the names that a folder holds."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, record: dict[str, Any]) -> None:
    write_whole(path, json.dumps({"format": FORMAT} | record, indent=1).encode())


def read_json(path: Path, *required: str, kind: Kind = Kind.OTHER) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{path} is damaged: it is not a JSON object")
    record = upgrade(kind, record, path)
    del record["format"]
    if missing := [key for key in required if key not in record]:
        raise InputError(f"{path} is damaged: it lacks {', '.join(missing)}")
    return record
