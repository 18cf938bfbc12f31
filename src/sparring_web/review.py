"""The API of the review. The page asks for a few moves at a time, and draws them as they come."""

import dataclasses
import functools
import itertools
from typing import Any, Literal, TypedDict

from pydantic import Field

from sparring.config.section import Section
from sparring.errors import InputError
from sparring.matches.move_costs import MoveJudge
from sparring.players.loaded_model import loaded_model
from sparring.runtime.progress import ignore_progress
from sparring.runtime.rpc.handlers import Slots
from sparring.xiangqi.records.reading import text_records
from sparring.xiangqi.records.replay import NOTATIONS, Record, replayed
from sparring.xiangqi.review import (
    MAX_GAMES,
    first_number,
    judge_options,
    player_names,
    review_plies,
)
from sparring_web.catalog import Catalog
from sparring_web.opponents import OpponentRequest, Opponents, check_game
from sparring_web.xiangqi import GameView, MovesRequest, game_view

PLIES_A_CALL, MAX_REVIEWS = 8, 2


class PasteRequest(Section):
    text: str
    ranks: Literal["", "0-9", "1-10"] = ""


class LineRequest(MovesRequest):
    fen: str = Field("", max_length=200)


class VerdictRequest(OpponentRequest, LineRequest):
    start: int = Field(ge=0)  # the first ply that the page lacks


class PastedGame(TypedDict, total=False):
    error: str  # in place of the rest
    red: str
    black: str
    result: str
    fen: str
    moves: list[str]


class ReviewApi:
    def __init__(self, catalog: Catalog, opponents: Opponents) -> None:
        self._catalog, self._opponents = catalog, opponents
        self._reviews = Slots(MAX_REVIEWS, "reviews running")

    def read(self, request: PasteRequest) -> list[PastedGame]:
        found = itertools.islice(text_records(request.text, request.ranks or None), MAX_GAMES + 1)
        games = [_pasted(record) for record in found]
        if len(games) > MAX_GAMES:
            raise InputError(f"paste at most {MAX_GAMES} games")
        if not games:
            raise InputError("this text has no moves; paste a game, such as 1. 炮二平五 马8进7")
        return games

    def game(self, request: LineRequest) -> GameView:
        return game_view(request.moves, "", request.fen)

    def verdicts(self, request: VerdictRequest) -> list[dict[str, Any]]:
        """For each ply, a `ReviewedMove` in each notation."""
        folder = self._catalog.run(request.run)
        check_game(folder, "xiangqi")
        record = replayed(request.fen, request.moves).record({"FEN": request.fen})
        plies = range(len(record.moves))[request.start : request.start + PLIES_A_CALL]
        _, settings = folder.stored()
        predictor = self._opponents.stored(folder, request.opponent)
        model = settings.game_entry(), settings.build_algorithm(), predictor, judge_options({})
        with self._reviews.taken():
            judge = MoveJudge(functools.partial(loaded_model, *model), request.opponent)
            found = review_plies(judge, record, plies, NOTATIONS, ignore_progress)
        return [
            {notation: dataclasses.asdict(found[notation][index]) for notation in NOTATIONS}
            for index in range(len(plies))
        ]


def _pasted(record: Record | InputError) -> PastedGame:
    if isinstance(record, InputError):
        return PastedGame(error=str(record))
    if not record.moves:
        return PastedGame(error="it has no moves")
    red, black = player_names(record)
    position, _, _ = record.start_fen.rpartition(" ")
    fen = f"{position} {first_number(record)}"
    return PastedGame(red=red, black=black, result=record.outcome, fen=fen, moves=record.moves)
