"""Checks of what a caller passes, as the command line makes of what is typed."""

import contextlib
import functools
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
    conint,
)

from sparring.errors import InputError
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import progress_bar

PathLike: TypeAlias = str | os.PathLike[str]
SizesLike: TypeAlias = str | Iterable[float | str]

EngineCommands: TypeAlias = Mapping[str, str | Sequence[str]]
"""By the name that a player spec will use: a command line, or its words."""


def _path_as_string(value: object) -> object:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


Text = Annotated[StrictStr, BeforeValidator(_path_as_string)]
Positive = Annotated[StrictFloat, Field(gt=0, le=1e6)]
Size = StrictInt | StrictFloat | StrictStr
Move = StrictStr | StrictInt  # an OpenSpiel game also takes its action numbers


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    kind = conint(strict=True, ge=least, le=most)
    return int(_checked(name, value, kind, f"a whole number {allowed}"))


def number(name: str, value: object) -> float:
    return float(_checked(name, value, StrictFloat, "a number"))


def positive_number(name: str, value: object) -> float:
    return float(_checked(name, value, Positive, "a number above 0 and up to a million"))


def text(name: str, value: object) -> str:
    """A string, or a path as one."""
    return str(_checked(name, value, Text, "a string"))


def move_list(moves: object) -> list[str]:
    checked = _checked("moves", moves, list[Move], 'a list of strings, as in ["h2e2"]')
    return [str(move) for move in checked]


def range_list(ranges: object) -> list[str]:
    wanted = 'two strings, as in ["QQ+", "any"]'
    return _checked("ranges", ranges, list[Text] | None, wanted) or []


def path_list(name: str, paths: object) -> list[str]:
    checked = _checked(name, paths, Text | list[Text], "a path, or a list of paths")
    return checked if isinstance(checked, list) else [checked]


def model_list(models: object) -> list[str]:
    """As `--model` takes them."""
    if not isinstance(models, Mapping):
        return path_list("models", models)
    named = _checked("models", models, dict[StrictStr, Text], "a mapping of names to paths")
    return [f"{name}={path}" for name, path in named.items()]


def size_list(name: str, sizes: object) -> str:
    """As a command takes them."""
    checked = _checked(name, sizes, Size | list[Size], "a list of numbers, as in [0.5, 1]")
    if not isinstance(checked, list):
        return str(checked)
    return ",".join(map(str, checked)) or "allin"


def scoped_sizes(name: str, sizes: object) -> str:
    """The same, or a mapping from streets and players to sizes."""
    if not isinstance(sizes, Mapping):
        return size_list(name, sizes)
    scopes = {text(f"a key of {name}", scope): own for scope, own in sizes.items()}
    return "; ".join(f"{scope}={size_list(name, own)}" for scope, own in scopes.items())


def lock_list(name: str, locks: object) -> list[str]:
    """As `--lock` takes them."""
    wanted = 'a mapping of moves to strategies, as in {"check,r1000": "call:QQ+; fold"}'
    checked = _checked(name, locks, dict[StrictStr, StrictStr] | list[StrictStr], wanted)
    if isinstance(checked, list):
        return checked
    return [f"{moves}={strategy}" for moves, strategy in checked.items()]


def setting_changes(settings: object) -> dict[str, Any]:
    wanted = 'a mapping, as in {"seed": 1}'
    return _checked("settings", settings, dict[StrictStr, Any] | None, wanted) or {}


def engine_definitions(engines: EngineCommands | None) -> list[str]:
    """As `--engine` takes them."""
    wanted = 'a mapping of names to commands, as in {"mine": "./engine"}'
    commands = _checked("engines", engines, dict[StrictStr, Text | list[Text]] | None, wanted) or {}
    return [
        f"{name}={line if isinstance(line, str) else shlex.join(line)}"
        for name, line in commands.items()
    ]


def llm_definitions(llms: Mapping[str, str] | None) -> list[str]:
    """As `--llm` takes them."""
    try:
        urls = _adapter(dict[StrictStr, StrictStr] | None).validate_python(llms) or {}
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
    _checked("on_progress", on_progress, Callable, "a function")
    return contextlib.nullcontext(on_progress)


def _checked(name: str, value: object, kind: Any, wanted: str) -> Any:
    try:
        return _adapter(kind).validate_python(_plain(value))
    except ValidationError:
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}") from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: object) -> object:
    """As TOML would give it: without NumPy's numbers, tuples or other mappings."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_plain(inner) for inner in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
