"""Keeps a file that a user names for output from replacing anything that matters."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from sparring.errors import InputError
from sparring.storage.disk import check_writable
from sparring.storage.resumable_folder import PURPOSES

STORED_FOLDERS = {
    "run.json": "run",
    ".sparring/sweep.json": "sweep",
    **{purpose.record: purpose.name for purpose in PURPOSES},
}
"""By the file that marks each."""

STORED_FILES = {".safetensors": "model", ".solution": "solution"}


def check_output(path: Path, inputs: Iterable[Path] = (), *, adds: bool = False) -> None:
    """Refuse a user's output file before the work that fills it. `inputs` are the command's own,
    and `adds` says that the file is added to, and not replaced."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a plain file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"will not write to {path}: this command reads it; name another file")
    if path.exists() and (kind := STORED_FILES.get(path.suffix)):
        raise InputError(f"will not write over {path}: it is a {kind}; name another file")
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
