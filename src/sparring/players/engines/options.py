"""An outside engine's own options, which a spec gives as `option.NAME=VALUE`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sparring.errors import InputError, quoted

PREFIX = "option."
MAX_OPTION = 1000  # characters
DECLARATION = re.compile(r"option (?:name )?(.+?) type (\w+)(.*)")


class EngineOptions(NamedTuple):
    values: tuple[tuple[str, str], ...] = ()
    may_name_files: bool = False

    def threads(self) -> int:
        given = [value for name, value in self.values if _plain(name) == "threads"]
        return max(int(given[-1]), 1) if given and given[-1].isdecimal() else 1

    def commands(self, engine: str, greeting: Iterable[str], *, ucci: bool) -> Iterator[str]:
        """Checked against what the engine declared, since it would ignore a mistake."""
        declarations = filter(None, map(DECLARATION.fullmatch, greeting))
        declared = {_plain(found[1]): found.groups() for found in declarations}
        for asked, value in self.values:
            if _plain(asked) not in declared:
                names = ", ".join(name for name, _, _ in declared.values()) or "none"
                raise InputError(f"{engine} has no option {quoted(asked)}; it has {names:.1000}")
            name, kind, terms = declared[_plain(asked)]
            if flaw := self._flaw(kind, terms, value):
                raise InputError(f"the option {name} of {engine} {flaw}")
            value = value.lower() if kind == "check" else value
            yield f"setoption {name} {value}" if ucci else f"setoption name {name} value {value}"

    def _flaw(self, kind: str, terms: str, value: str) -> str:
        if kind == "spin":
            limits = dict(re.findall(r"\b(min|max) (-?[0-9]+)", terms))
            low, high = int(limits.get("min", -(2**63))), int(limits.get("max", 2**63))
            fits = re.fullmatch("-?[0-9]{1,18}", value) and low <= int(value) <= high
            return "" if fits else f"is a whole number from {low} to {high}, not {quoted(value)}"
        if kind in ("check", "combo"):
            choices = terms.split(" var ")[1:] if kind == "combo" else ["true", "false"]
            fits_one = value.lower() in (choice.strip().lower() for choice in choices)
            return "" if fits_one else f"is one of {', '.join(choices):.1000}, not {quoted(value)}"
        if kind != "button" and not self.may_name_files:
            return "is text, which could name a file, so only the command line or Python may set it"
        return ""


def read_engine_options(items: Iterable[str], *, may_name_files: bool) -> EngineOptions:
    """Those of a spec's items that have the prefix."""
    values = []
    for item in (item for item in items if item.startswith(PREFIX)):
        name, _, value = (part.strip() for part in item.removeprefix(PREFIX).partition("="))
        if not (name and item.isprintable() and len(item) <= MAX_OPTION):
            raise InputError(
                f"an engine's option is {PREFIX}NAME=VALUE, on one line of at most "
                f"{MAX_OPTION:,} characters, not {quoted(item)}"
            )
        values.append((name, value))
    return EngineOptions(tuple(values), may_name_files)


def _plain(name: str) -> str:
    """UCCI has no spaces in its names, so some engines write underscores there."""
    return name.lower().replace("_", " ")
