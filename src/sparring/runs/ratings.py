"""The ratings that an evaluator has stored."""

from pathlib import Path

from google.protobuf.json_format import ParseDict

from sparring.runs.folder import RATINGS
from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import Kind
from sparring.v1.results_pb2 import Rating

RECENT_RATINGS = 1000


def rating_ledger(folder: Path) -> Ledger[Rating]:
    return Ledger(folder / RATINGS, Kind.OTHER, lambda record: ParseDict(record, Rating()))


def read_ratings(folder: Path, count: int = RECENT_RATINGS) -> list[Rating]:
    """The most recent, oldest first."""
    return rating_ledger(folder).last(count)


def spread_ratings(folder: Path) -> list[Rating]:
    """At most 300, from the whole run: its first, its last, and evenly between."""
    return rating_ledger(folder).spread(100)
