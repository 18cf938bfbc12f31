"""Where settings come from: a preset, a TOML file and `--set`, each over the one before."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.errors import InputError, quoted
from sparring.runs.settings import Settings, validated
from sparring.text_files import read_text

PRESETS = Path(__file__).parent / "presets"


@dataclass(frozen=True)
class Wishes:
    """What a user asked for: a preset, or "" for the defaults, and changes to it."""

    source: str
    preset: str
    changes: Mapping[str, Any]

    def fresh(self) -> Settings:
        base = _read_toml(PRESETS / f"{self.preset}.toml") if self.preset else {}
        return self.over(base | {"preset": self.preset})

    def over(self, base: Mapping[str, Any]) -> Settings:
        return validated(_merged(base, self.changes), self.source or "--set")


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_wishes(source: str | None, assignments: Sequence[str] = ()) -> Wishes:
    """`source` is a preset, a TOML file, or None for a run's own. Assignments are KEY=VALUE."""
    is_file = source and source.lower().endswith(".toml")
    changes = _read_toml(Path(source)) if source and is_file else {"preset": source}
    for assignment in assignments:
        changes = _merged(changes, _parse_assignment(assignment))
    preset = changes.pop("preset", None)
    if preset is not None and preset not in preset_names():
        raise InputError(
            f"there is no preset {quoted(str(preset))}; "
            f"choose {', '.join(preset_names())} or a .toml file"
        )
    return Wishes(source or "", preset or "", changes)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, limit_mb=1))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; settings have two levels") from None


def _parse_assignment(assignment: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, as in seed=1, not {quoted(assignment)}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text  # so that a word needs no quotes
    section, dot, name = key.partition(".")
    return {section: {name: value} if dot else value}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    return merged
