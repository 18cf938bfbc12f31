"""Locks that a crash releases."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from sparring.errors import InputError
from sparring.storage.disk import check_writable, disk_watched


@contextlib.contextmanager
def held_folder(folder: Path, busy: str) -> Iterator[None]:
    """Make a folder if need be, and write in it alone, or raise `InputError(busy)`."""
    check_writable(folder)
    with disk_watched(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, busy):
            yield


@contextlib.contextmanager
def sole_writer(path: Path, busy: str) -> Iterator[None]:
    """For a file that each write replaces, so that it cannot hold the lock itself."""
    marker = path.with_name(f".{path.name}.lock")
    marker.touch()
    with locked(marker, busy):
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Hold an existing file or folder against other processes, or raise `InputError(busy)`."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)  # as NFS requires
    try:
        deadline = time.monotonic() + 0.5  # outlasts somebody's `is_locked`
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise InputError(busy)
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return not _try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
