"""Settings as tables of two levels: read from TOML or `--set`, merged, and validated."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sparring.config.section import Section
from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted

Kind = TypeVar("Kind", bound=Section)

# Web pages and input methods give spaces that TOML refuses. Strings and comments keep theirs.
QUOTED_OR_ODD_SPACE = re.compile(
    r"((?s:\"{3}.*?\"{3}|'{3}.*?'{3})|\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*'|#[^\n]*)"
    r"|[\xa0\u2000-\u200b\u202f\u3000\ufeff]"
)
WANTED_OF_TEXT = {
    "bool_parsing": "1, 0, True or False",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
}


def read_toml(path: Path) -> dict[str, Any]:
    text = QUOTED_OR_ODD_SPACE.sub(lambda found: found[1] or " ", read_text(path, limit_mb=1))
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; settings have two levels") from None


def parse_assignment(assignment: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, as in seed=1, not {quoted(assignment)}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text  # so that a word needs no quotes
    return table_of(key, value)


def table_of(key: str, value: Any) -> dict[str, Any]:
    section, dot, name = key.partition(".")
    return {section: {name: value} if dot else value}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = result[key] | value if both_tables else value
    return result


def flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Sections' keys as `section.key`."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return flat


def parsed(
    kind: type[Kind], values: Mapping[str, Any], source: str, manual: str, *, strict: bool = True
) -> Kind:
    """Unless it is `strict`, a number or a truth may be given as text."""
    try:
        return kind.model_validate(values, strict=None if strict else False)
    except ValidationError as error:
        causes = (_explain(details, kind, manual) for details in error.errors()[:5])
        raise InputError(f"{source}: {'; '.join(causes)}") from None


def _explain(error: ErrorDetails, kind: type[Section], manual: str) -> str:
    key = ".".join(map(str, error["loc"]))[:80]
    if error["type"] == "extra_forbidden":
        if isinstance(error["input"], dict) and error["input"]:
            key += f".{next(iter(error['input']))}"
        known = flattened(kind().model_dump())
        close = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
        close = close or get_close_matches(key, known, n=1)
        hint = f"did you mean {' or '.join(close)}?" if close else f"see {manual}"
        return f"there is no setting {key} ({hint})"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}".removeprefix(": ")
    if error["type"] == "missing":
        return f"{key} has no default, so it must be set"
    if error["type"] in ("model_type", "dict_type"):
        return f"{key} is a section, so it needs a key, as in {key}.KEY=VALUE"
    if error["type"] in WANTED_OF_TEXT:
        return f"{key} should be {WANTED_OF_TEXT[error['type']]}, not {error['input']!r:.60}"
    if error["type"] in ("too_long", "too_short"):
        return f"{key} {error['msg'].partition(' ')[2].replace(' after validation', '')}"
    return f"{key} {error['msg'].partition(' ')[2]}, not {error['input']!r:.60}"
