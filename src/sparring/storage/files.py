"""Writing that survives a crash, and locks that a crash releases."""

import contextlib
import csv
import errno
import fcntl
import io
import json
import mmap
import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from sparring.errors import DiskFullError, InputError
from sparring.storage.upgrade import FORMAT, Kind, upgrade

PARTIAL = ".partial"
HARMLESS = (PARTIAL, "lost+found", ".DS_Store")  # how names end that leave a folder unused
STORED_FOLDERS = {
    "run.json": "run",
    "tournament.json": "tournament",
    "experiment.json": "experiment",
    ".sparring/sweep.json": "sweep",
}
"""By the file that marks each."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
APPENDED = (".log", ".jsonl", ".aof")
NO_SPACE, NEXT_TO_NOTHING = (errno.ENOSPC, errno.EDQUOT), 2**20


def write_whole(path: Path, data: bytes) -> None:
    write_parts(path, [data])


def write_parts(path: Path, parts: Iterable[bytes]) -> None:
    """Afterwards, or after a crash at any point, the file is the old one or the new one."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        partial.unlink(missing_ok=True)  # it may be what fills the disk
        raise
    rename_durably(partial, path)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """For a spreadsheet, which must not take a name for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in row]
        for row in rows
    )
    return "\ufeff" + text.getvalue()  # without the mark, Excel misreads Chinese


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_whole(path, csv_text(rows).encode())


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


def check_unused(folder: Path, what: str, besides: Collection[str] = ()) -> None:
    """For the --output of a tournament or an experiment that has not begun."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --output takes a folder")
    names = (entry.name for entry in folder.glob("*") if entry.name not in besides)
    if any(not name.endswith(HARMLESS) for name in names):
        raise InputError(f"{folder} holds other files but no {what}; choose another --output")


def check_trees_writable(*paths: Path) -> None:
    """The same for files, and folders with all that is in them, as one run under `sudo` may have
    left them. A model is replaced and never written to, so it may be read-only."""
    for path in (inner for top in paths for inner in (top, *top.rglob("*"))):
        if path.is_dir():
            check_writable(path)
        elif path.suffix in APPENDED and path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only for this user")


def check_output(path: Path, inputs: Iterable[Path] = (), *, adds: bool = False) -> None:
    """Refuse a user's output file before the work that fills it. `inputs` are the command's own,
    and `adds` says that the file is added to, and not replaced."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a plain file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"will not write to {path}: this command reads it; name another file")
    if path.exists() and path.suffix == ".safetensors":
        raise InputError(f"will not write over {path}: it is a model; name another file")
    if owner := _owner(path.resolve(), adds):
        raise InputError(f"will not write over {path}: it belongs to {owner}; name another file")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    check_writable(path.parent)
    if adds and path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only for this user")


def _owner(path: Path, adds: bool) -> str:
    """The stored folder that the file is part of, or ""."""
    for folder in path.parents:
        for record, what in STORED_FOLDERS.items():
            if not _is_our_record(folder / record):
                continue
            # A user's own file of games may lie at the top, under a name that is not ours.
            is_theirs = adds and folder == path.parent and path.stem != "games"
            if path.exists() and not (is_theirs and path.suffix in (".pgn", ".phhs")):
                return f"the {what} {folder}"
    return ""


def _is_our_record(path: Path) -> bool:
    """Other programs use such names too, but give no format number. A damaged one may be ours."""
    try:
        return "format" in json.loads(path.read_bytes())
    except (ValueError, TypeError, RecursionError):
        return True
    except OSError:
        return False


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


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


def append_line(path: Path, record: dict[str, Any]) -> int:
    """Returns where the line begins."""
    with path.open("a+b") as file:
        end = file.tell()
        torn = end > 0 and os.pread(file.fileno(), 1, end - 1) != b"\n"
        file.write(b"\n" * torn + json.dumps({"format": FORMAT} | record).encode() + b"\n")
    return end + torn


def read_lines(path: Path, spread: int = 0) -> Iterator[dict[str, Any]]:
    """What `append_line` wrote, less any line that a crash tore. With a `spread`, only so many of
    the first lines, so many of the last, and about as many from between them."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    if spread and len(lines) > 3 * spread:
        between = lines[spread:-spread]
        lines = [*lines[:spread], *between[:: -(-len(between) // spread)], *lines[-spread:]]
    for line in lines:
        with contextlib.suppress(ValueError):
            yield json.loads(line)


def last_lines(path: Path, count: int) -> list[dict[str, Any]]:
    """The end of what `read_lines` gives, at a cost that does not grow with the file."""
    records: list[dict[str, Any]] = []
    if not path.exists() or not path.stat().st_size:
        return records
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        end = len(data)
        while end > 0 and len(records) < count:
            start = data.rfind(b"\n", 0, end - 1) + 1
            with contextlib.suppress(ValueError):
                records.append(json.loads(data[start:end]))
            end = start
    return records[::-1]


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
