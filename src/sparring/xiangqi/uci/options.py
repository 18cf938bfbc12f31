"""The engine's greeting and options, as each protocol announces and sets them.

The greeting is sent before anything large is imported, so this imports nothing large.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sparring.errors import InputError, quoted

PROTOCOLS = ("ucci", "uci")
MAX_LINE = 65_536
TRUTHS = {"true": 1, "on": 1, "1": 1, "false": 0, "off": 0, "0": 0}


class Option(NamedTuple):
    uci: str  # its name there, or ""
    ucci: str
    default: int
    limits: tuple[int, int] | None = None  # None for true or false


HASH = Option("Hash", "hashsize", 256, (16, 16_384))  # MB of table or of tree
THREADS = Option("Threads", "threads", 1, (1, 256))
MULTI_PV = Option("MultiPV", "multipv", 1, (1, 128))
OVERHEAD = Option("Move Overhead", "overhead", 50, (0, 10_000))  # ms kept back from the clock
PONDER = Option("Ponder", "ponder", 0)  # the GUI's business, which it offers if this is announced
MILLISECONDS = Option("", "usemillisec", 1)
OPTIONS = (HASH, THREADS, MULTI_PV, OVERHEAD, PONDER, MILLISECONDS)


def greeting(protocol: str) -> str:
    names = ("id name Sparring", "id author the Sparring project")
    return "\n".join([*names, *_announcements(protocol), f"{protocol}ok"])


def _announcements(protocol: str) -> Iterator[str]:
    for option in OPTIONS:
        name = option.ucci if protocol == "ucci" else option.uci
        if not name:
            continue
        head = f"option {name}" if protocol == "ucci" else f"option name {name}"
        if option.limits:
            low, high = option.limits
            yield f"{head} type spin default {option.default} min {low} max {high}"
        else:
            yield f"{head} type check default {str(bool(option.default)).lower()}"


def read_setting(words: list[str]) -> tuple[Option, int] | None:
    """In either protocol's form. GUIs send options that they were never offered: those are None."""
    plain = [word.lower() for word in words if word not in ("name", "value")]
    for option in OPTIONS:
        for name in filter(None, (option.uci.lower().split(), [option.ucci])):
            if plain[: len(name)] == name:
                return option, _value(option, " ".join(name), " ".join(plain[len(name) :]))
    return None


def whole_number(name: str, text: str) -> int:
    """GUIs send fractions, and a negative number for a clock that has run out or has no moves."""
    if not re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]*)?", text):
        raise InputError(f"{name} needs a whole number, not {quoted(text)}")
    return max(int(text.partition(".")[0]), 0)


def _value(option: Option, name: str, text: str) -> int:
    if option.limits:
        return whole_number(name, text)
    if text not in (*TRUTHS, ""):
        raise InputError(f"{name} is true or false, not {quoted(text)}")
    return TRUTHS.get(text, 1)
