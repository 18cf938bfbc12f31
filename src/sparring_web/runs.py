"""The list of runs, and one run's progress."""

import functools
from pathlib import Path
from typing import Any, TypedDict

from sparring.config.section import Section
from sparring.errors import SparringError
from sparring.reports.runs import trouble_lines
from sparring.runs.folder import RATINGS
from sparring.runs.history import History
from sparring.runs.ratings import spread_ratings
from sparring.runs.status import find_status, status_json
from sparring.runtime.reports import as_dict
from sparring.storage.upgrade import Kind
from sparring.training.evaluator.elo_curve import elo_curve
from sparring_web.catalog import Catalog
from sparring_web.open_tabs import OpenTabs
from sparring_web.opponents import LIVE, RunRequest, stored_opponents
from sparring_web.ratings import RatingGap, rating_gap


class ListedRun(TypedDict):
    name: str
    game: str
    state: str
    version: int
    samples: int


class UnreadableRun(TypedDict):
    name: str
    error: str


class IndexReply(TypedDict):
    folders: list[str]
    runs: list[ListedRun | UnreadableRun]
    sweeps: list[str]
    tournaments: list[str]


class StatusExtras(TypedDict):
    """What the page shows besides the keys of `sparring status --json`."""

    opponents: dict[str, int]  # each one's version
    imported: int  # positions
    trouble: list[str]
    rating_gap: RatingGap | None


class HistoryReply(TypedDict):
    """Lines of the run's two files. Their keys depend on the algorithm."""

    metrics: list[dict[str, Any]]
    ratings: list[dict[str, Any]]
    elo_curve: dict[str, Any]  # as in ListRatings


class RunApi:
    def __init__(self, catalog: Catalog, tabs: OpenTabs) -> None:
        self._catalog, self._tabs = catalog, tabs

    def index(self, _: Section) -> IndexReply:
        self._catalog.refresh()
        return {
            "folders": [str(root) for root in self._catalog.roots],
            "runs": [_listed(name, path) for name, path in self._catalog.runs.items()],
            "sweeps": list(self._catalog.sweeps),
            "tournaments": list(self._catalog.tournaments),
        }

    def status(self, request: RunRequest) -> dict[str, object]:
        folder = self._catalog.run(request.run)
        status = find_status(str(folder.path))
        opponents = {LIVE: status.version} if status.inference_addresses else {}
        opponents |= {name: weights.version for name, weights in stored_opponents(folder).items()}
        extras: StatusExtras = {
            "opponents": opponents,
            "imported": folder.imports.total("samples"),
            "trouble": trouble_lines(status),
            "rating_gap": rating_gap(folder, status, self._tabs.closing),
        }
        return {**status_json(status), **extras}

    def history(self, request: RunRequest) -> HistoryReply:
        folder = self._catalog.run(request.run)
        ratings = _history(folder.evaluator / RATINGS, Kind.OTHER).lines()
        return {
            "metrics": _history(folder.metrics, Kind.METRICS).lines(),
            "ratings": ratings,
            "elo_curve": _elo_curve(folder.evaluator, repr(ratings[-1:])),
        }


@functools.lru_cache(maxsize=16)
def _history(path: Path, kind: Kind) -> History:
    return History(path, kind)


@functools.lru_cache(maxsize=16)
def _elo_curve(evaluator: Path, last_rating: str) -> dict[str, Any]:
    return as_dict(elo_curve(spread_ratings(evaluator)))


def _listed(name: str, path: Path) -> ListedRun | UnreadableRun:
    try:
        status = find_status(str(path))
    except (SparringError, OSError) as error:
        return {"name": name, "error": str(error)}
    return ListedRun(
        name=name,
        game=status.game,
        state=status.state,
        version=status.version,
        samples=status.samples,
    )
