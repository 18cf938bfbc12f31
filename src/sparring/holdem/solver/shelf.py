"""The solutions that a server keeps. A client gives a name, and never a path."""

import re
from pathlib import Path

from sparring.errors import InputError, NotFoundError, quoted
from sparring.holdem.solver.solution_file import SUFFIX
from sparring.storage.disk import check_writable

FOLDER = "solutions"
NAME = re.compile(r"\w[\w .+-]{0,59}")


def to_save(home: Path, name: str) -> Path:
    path = _path(home, name)
    check_writable(path.parent)
    path.parent.mkdir(exist_ok=True)
    return path


def to_load(home: Path, name: str) -> Path:
    if not (path := _path(home, name)).exists():
        raise NotFoundError(f"there is no saved solution {quoted(name)}")
    return path


def _path(home: Path, name: str) -> Path:
    stem = name.strip().removesuffix(SUFFIX)
    if not NAME.fullmatch(stem) or len(stem.encode()) > 200:
        raise InputError(
            f"a solution's name is up to 60 letters, digits, spaces and _.+-, not {quoted(name)}"
        )
    return home / FOLDER / (stem + SUFFIX)
