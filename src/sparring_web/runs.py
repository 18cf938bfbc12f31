"""The list of runs, and one run's progress."""

import functools
from pathlib import Path
from typing import Any

from sparring.config.section import Section
from sparring.errors import SparringError
from sparring.evaluation.wording import trouble_lines
from sparring.runs.folder import RATINGS
from sparring.runs.status import find_status, status_json
from sparring_web.catalog import Catalog
from sparring_web.history import History
from sparring_web.open_tabs import OpenTabs
from sparring_web.opponents import LIVE, RunRequest, stored_opponents
from sparring_web.ratings import rating_gap


class RunApi:
    def __init__(self, catalog: Catalog, tabs: OpenTabs) -> None:
        self._catalog, self._tabs = catalog, tabs

    def index(self, _: Section) -> dict[str, Any]:
        self._catalog.refresh()
        return {
            "folders": [str(root) for root in self._catalog.roots],
            "runs": [_listed(name, path) for name, path in self._catalog.runs.items()],
            "sweeps": list(self._catalog.sweeps),
        }

    def status(self, request: RunRequest) -> dict[str, Any]:
        folder = self._catalog.run(request.run)
        status = find_status(str(folder.path))
        opponents = {LIVE: status.version} if status.inference_addresses else {}
        opponents |= {name: weights.version for name, weights in stored_opponents(folder).items()}
        return status_json(status) | {
            "opponents": opponents,
            "imported": folder.imports.total("samples"),
            "trouble": trouble_lines(status),
            "rating_gap": rating_gap(folder, status, self._tabs.closing),
        }

    def history(self, request: RunRequest) -> dict[str, Any]:
        folder = self._catalog.run(request.run)
        files = {"metrics": folder.metrics, "ratings": folder.evaluator / RATINGS}
        return {name: _history(path).lines() for name, path in files.items()}


@functools.lru_cache(maxsize=16)
def _history(path: Path) -> History:
    return History(path)


def _listed(name: str, path: Path) -> dict[str, Any]:
    try:
        status = find_status(str(path))
    except (SparringError, OSError) as error:
        return {"name": name, "error": str(error)}
    return {"name": name} | {k: getattr(status, k) for k in ("game", "state", "version", "samples")}
