"""The ratings that an evaluator has stored."""

from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

from sparring.runs.folder import RATINGS
from sparring.storage.files import last_lines, read_lines
from sparring.storage.upgrade import Kind, upgrade
from sparring.v1.results_pb2 import Rating

RECENT_RATINGS = 1000


def read_ratings(folder: Path, count: int = RECENT_RATINGS) -> list[Rating]:
    """The most recent, oldest first."""
    return _parsed(last_lines(folder / RATINGS, count), folder)


def spread_ratings(folder: Path) -> list[Rating]:
    """At most 300, from the whole run: its first, its last, and evenly between."""
    return _parsed(list(read_lines(folder / RATINGS, spread=100)), folder)


def _parsed(lines: list[dict[str, Any]], folder: Path) -> list[Rating]:
    return [ParseDict(upgrade(Kind.OTHER, line, folder / RATINGS), Rating()) for line in lines]
