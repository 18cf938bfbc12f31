"""Checks of what a caller passes, as the command line makes of what is typed."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
)

from sparring.errors import InputError
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import progress_bar

PathLike: TypeAlias = str | os.PathLike[str]
SizesLike: TypeAlias = str | Iterable[float]

EngineCommands: TypeAlias = Mapping[str, str | Sequence[str]]
"""By the name that a player spec will use: a command line, or its words."""


Value = TypeVar("Value")


def _path_as_string(value: object) -> object:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


Text = Annotated[StrictStr, BeforeValidator(_path_as_string)]


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    kind = TypeAdapter[int](Annotated[StrictInt, Field(ge=least, le=most)])
    return _checked(name, value, kind, f"a whole number {allowed}")


def number(name: str, value: object) -> float:
    return _checked(name, value, TypeAdapter(StrictFloat), "a number")


def positive_number(name: str, value: object) -> float:
    kind = TypeAdapter[float](Annotated[StrictFloat, Field(gt=0, le=1e6)])
    return _checked(name, value, kind, "a number above 0 and up to a million")


def text(name: str, value: object) -> str:
    """A string, or a path as one."""
    return _checked(name, value, TypeAdapter(Text), "a string")


def move_list(moves: object) -> list[str]:
    kind = TypeAdapter(list[StrictStr | StrictInt])  # OpenSpiel's games also take action numbers
    checked = _checked("moves", moves, kind, 'a list of strings, as in ["h2e2"]')
    return [str(move) for move in checked]


def range_list(ranges: object) -> list[str]:
    kind = TypeAdapter[list[str] | None](list[StrictStr] | None)
    return _checked("ranges", ranges, kind, 'two strings, as in ["QQ+", "any"]') or []


def size_list(name: str, sizes: object) -> str:
    """As a command takes them."""
    size = StrictInt | StrictFloat | StrictStr
    kind = TypeAdapter[object](size | list[size])
    checked = _checked(name, sizes, kind, "a list of numbers, as in [0.5, 1]")
    if not isinstance(checked, list):
        return str(checked)
    return ",".join(map(str, checked)) or "allin"


def setting_changes(settings: object) -> dict[str, Any]:
    kind = TypeAdapter[dict[str, Any] | None](dict[StrictStr, Any] | None)
    return _checked("settings", settings, kind, 'a mapping, as in {"seed": 1}') or {}


def engine_definitions(engines: EngineCommands | None) -> list[str]:
    """As `--engine` takes them."""
    kind = TypeAdapter[EngineCommands | None](dict[StrictStr, Text | list[Text]] | None)
    wanted = 'a mapping of names to commands, as in {"mine": "./engine"}'
    commands = _checked("engines", engines, kind, wanted) or {}
    return [
        f"{name}={line if isinstance(line, str) else shlex.join(line)}"
        for name, line in commands.items()
    ]


def llm_definitions(llms: Mapping[str, str] | None) -> list[str]:
    """As `--llm` takes them."""
    kind = TypeAdapter[dict[str, str] | None](dict[StrictStr, StrictStr] | None)
    try:
        urls = kind.validate_python(llms) or {}
    except ValidationError:  # the value is not shown, since a URL may hold a key
        raise InputError(
            'llms must map names to URLs, as in {"local": "http://127.0.0.1:8000/v1"}'
        ) from None
    return [f"{name}={url}" for name, url in urls.items()]


def reported(
    what: str, on_progress: ProgressCallback | None
) -> contextlib.AbstractContextManager[ProgressCallback]:
    if on_progress is None:
        return progress_bar(what)
    _checked("on_progress", on_progress, TypeAdapter(Callable), "a function")
    return contextlib.nullcontext(on_progress)


def _checked(name: str, value: object, kind: TypeAdapter[Value], wanted: str) -> Value:
    try:
        return kind.validate_python(_plain(value))
    except ValidationError:
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}") from None


def _plain(value: object) -> object:
    """As TOML would give it: without NumPy's numbers, tuples or other mappings."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
