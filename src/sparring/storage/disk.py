"""Says that a disk is full or read-only, before the work where that can be known."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sparring.errors import DiskFullError, InputError

APPENDED = (".log", ".jsonl", ".aof")
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
NEXT_TO_NOTHING = 2**20  # bytes


@contextlib.contextmanager
def disk_watched(folder: Path) -> Iterator[None]:
    """A write that finds the disk full does not say which disk, nor what is safe."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EFBIG:
            error.filename = str(folder)
        if error.errno not in NO_SPACE:
            raise
        raise DiskFullError(folder) from None


def check_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < NEXT_TO_NOTHING:
        raise DiskFullError(folder)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written nor made, before the work that fills it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if nearest.is_dir() and not os.access(nearest, os.W_OK | os.X_OK):
        mounted = os.statvfs(nearest).f_flag & os.ST_RDONLY
        cause = "is on a read-only file system" if mounted else "is read-only for this user"
        raise InputError(f"cannot write in {folder}: {nearest} {cause}")


def check_trees_writable(*paths: Path) -> None:
    """The same for files, and folders with all that is in them, as one run under `sudo` may have
    left them. A model is replaced and never written to, so it may be read-only."""
    for path in (inner for top in paths for inner in (top, *top.rglob("*"))):
        if path.is_dir():
            check_writable(path)
        elif path.suffix in APPENDED and path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only for this user")
