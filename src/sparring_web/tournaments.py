"""A tournament's tables."""

from typing import Any, TypedDict

from pydantic import Field

from sparring.config.section import Section
from sparring.runs.files import is_locked
from sparring.runtime.reports import as_dict
from sparring.tournaments.files import read_results
from sparring.tournaments.store import RESULTS
from sparring.tournaments.wording import remarks
from sparring_web.catalog import Catalog


class TournamentRequest(Section):
    tournament: str = Field(max_length=4096)


class ResultsReply(TypedDict):
    result: dict[str, Any] | None  # as StartTournament gives it
    remarks: list[str]
    playing: bool


class TournamentApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def results(self, request: TournamentRequest) -> ResultsReply:
        playing = is_locked(folder := self._catalog.tournament(request.tournament))
        if not (folder / RESULTS).exists():
            return {"result": None, "remarks": [], "playing": playing}
        result = read_results(folder)
        return {"result": as_dict(result), "remarks": remarks(result), "playing": playing}
