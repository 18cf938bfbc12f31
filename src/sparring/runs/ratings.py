"""The ratings that an evaluator has stored."""

from pathlib import Path

from google.protobuf.json_format import ParseDict

from sparring.runs.files import check_format, last_lines
from sparring.runs.folder import RATINGS
from sparring.v1.results_pb2 import Rating

RECENT_RATINGS = 1000


def read_ratings(folder: Path, count: int = RECENT_RATINGS) -> list[Rating]:
    """The most recent, oldest first."""
    lines = last_lines(folder / RATINGS, count)
    for line in lines:
        check_format(line.get("format"), folder / RATINGS)
    return [ParseDict(line, Rating()) for line in lines]
