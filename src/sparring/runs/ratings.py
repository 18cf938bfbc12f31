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


def strength_figures(rating: Rating) -> dict[str, float]:
    """By name. The ends of a figure's interval have `_low` and `_high` after its name."""
    measured = [("elo", rating.elo, rating.elo_interval)] if rating.HasField("elo") else []
    for name in ("exploitability", "lbr_mbb_per_hand"):
        if (found := rating.exploitation).HasField(name):
            measured.append((name, getattr(found, name), found.interval))
    for match in rating.matches:
        opponent = match.b.partition(" (")[0].replace(" ", "_")
        if match.HasField("score"):
            measured.append((f"score_vs_{opponent}", match.score, match.score_interval))
        else:
            measured.append((f"mbb_per_hand_vs_{opponent}", match.mbb_per_hand, match.interval))
    figures = {}
    for name, figure, interval in measured:
        figures[name] = figure
        figures |= dict(zip((f"{name}_low", f"{name}_high"), interval, strict=False))
    return figures
