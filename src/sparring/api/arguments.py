"""Checks of what a caller passes, as the command line makes of what is typed."""

import contextlib
import numbers
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from sparring.errors import InputError
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import progress_bar

PathLike: TypeAlias = str | os.PathLike[str]
SizesLike: TypeAlias = str | Iterable[float]

EngineCommands: TypeAlias = Mapping[str, str | Sequence[str]]
"""By the name that a player spec will use: a command line, or its words."""


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if is_whole and least <= (number := int(str(value))) <= (number if most is None else most):
        return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r:.60}")


def positive_number(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 < float(value) <= 1e6:
        return float(value)
    raise InputError(f"{name} must be a number above 0 and up to a million, not {value!r:.60}")


def text(name: str, value: object) -> str:
    """A string, or a path as one."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a string, not {value!r:.60}")
    return os.fsdecode(value)


def move_list(moves: object) -> list[str]:
    if isinstance(moves, str | bytes) or not isinstance(moves, Iterable):
        raise InputError(f'moves must be a list of strings, as in ["h2e2"], not {moves!r:.60}')
    # An OpenSpiel game also takes its action numbers.
    return [str(m) if isinstance(m, numbers.Integral) else text("each move", m) for m in moves]


def size_list(name: str, sizes: object) -> str:
    """As a command takes them."""
    if isinstance(sizes, str | numbers.Real):
        return str(sizes)
    if not isinstance(sizes, Iterable):
        raise InputError(f"{name} must be a list of numbers, as in [0.5, 1], not {sizes!r:.60}")
    return ",".join(map(str, sizes)) or "allin"


def reported(
    what: str, on_progress: ProgressCallback | None
) -> contextlib.AbstractContextManager[ProgressCallback]:
    if on_progress is not None and not callable(on_progress):
        raise InputError(f"on_progress must be a function, not {on_progress!r:.60}")
    return contextlib.nullcontext(on_progress) if on_progress else progress_bar(what)


def plain(value: object) -> object:
    """Settings as TOML would give them: without NumPy's numbers, tuples or other mappings."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def engine_definitions(engines: EngineCommands | None) -> list[str]:
    """As `--engine` takes them."""
    return [
        f"{name}={os.fsdecode(line) if isinstance(line, str | os.PathLike) else shlex.join(line)}"
        for name, line in (engines or {}).items()
    ]


def llm_definitions(llms: Mapping[str, str] | None) -> list[str]:
    """As `--llm` takes them."""
    if not isinstance(llms, Mapping | None):
        raise InputError('llms must map names to URLs, as in {"local": "http://127.0.0.1:8000/v1"}')
    return [f"{name}={url}" for name, url in (llms or {}).items()]
