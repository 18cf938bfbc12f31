"""A tournament's tables and games."""

from typing import Any, TypedDict

from pydantic import Field

from sparring.config.section import Section
from sparring.errors import NotFoundError
from sparring.matches.tables import RESULTS, read_results
from sparring.reports.tournaments import forfeit_lines, remarks
from sparring.runtime.reports import as_dict
from sparring.storage.files import is_locked
from sparring_web.catalog import Catalog
from sparring_web.judged import add_earlier_judgement
from sparring_web.played_games import (
    ListedGame,
    Step,
    find_games,
    listed_game,
    sides_of,
    steps_of,
    stored_games,
)


class TournamentRequest(Section):
    tournament: str = Field(max_length=4096)


class GamesRequest(TournamentRequest):
    player: str = ""
    opponent: str = ""
    refused: str = ""  # a player, for only the games in which a reply of theirs was refused
    start: int = Field(ge=0)
    most: int = Field(ge=1, le=1000)


class GameRequest(TournamentRequest):
    a: str
    b: str
    number: int


class GamesReply(TypedDict):
    games: list[ListedGame]
    count: int  # with those that are not listed


class GameReply(ListedGame):
    sides: list[str]  # A's and B's
    steps: list[Step]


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
        add_earlier_judgement(result, folder)
        lines = [*forfeit_lines(result), *remarks(result)]
        return {"result": as_dict(result), "remarks": lines, "playing": playing}

    def games(self, request: GamesRequest) -> GamesReply:
        store = stored_games(self._catalog.tournament(request.tournament))
        found = find_games(store, {request.player, request.opponent} - {""}, request.refused)
        page = found[request.start : request.start + request.most]
        return {"games": [listed_game(pair, record) for pair, record in page], "count": len(found)}

    def game(self, request: GameRequest) -> GameReply:
        store = stored_games(self._catalog.tournament(request.tournament))
        pair = min(request.a, request.b), max(request.a, request.b)
        sheet = store.sheets.get(pair)
        record = sheet.details.get(request.number) if sheet else None
        if not record:
            raise NotFoundError("there is no such game")
        return {
            **listed_game(pair, record),
            "sides": sides_of(store, record),
            "steps": steps_of(store, pair, record),
        }
