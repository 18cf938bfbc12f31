"""The API of the Xiangqi board. The page keeps the game, and sends its moves with each."""

import contextlib
import dataclasses
import functools
from pathlib import Path
from typing import Any

import grpc
from pydantic import Field

from sparring.config.section import Section
from sparring.core.algorithm import MAX_SIMULATIONS, Question
from sparring.errors import InputError, NotFoundError
from sparring.games.game import MAX_HISTORY
from sparring.games.xiangqi.board import find_general
from sparring.games.xiangqi.moves import in_check
from sparring.games.xiangqi.records.reading import read_records
from sparring.games.xiangqi.records.replay import Record, Replay, replayed
from sparring.games.xiangqi.records.writing import dated, format_pgn
from sparring.runs.folder import RunFolder
from sparring.runtime.reports import as_dict
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.handlers import Slots
from sparring.runtime.rpc.statuses import error_of
from sparring.v1.inference_pb2 import AnalyzeRequest
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring_web.catalog import Catalog
from sparring_web.opponents import (
    LIVE,
    OpponentRequest,
    Opponents,
    RunRequest,
    check_game,
    live_inference,
)

LISTED_GAMES, CANDIDATES, MAX_SEARCHES = 30, 6, 3


class MovesRequest(Section):
    moves: list[str] = Field(max_length=MAX_HISTORY)


class PositionRequest(MovesRequest):
    red: str = "?"
    black: str = "?"


class SearchRequest(OpponentRequest, MovesRequest):
    simulations: int = Field(ge=1, le=MAX_SIMULATIONS)


class GameRequest(RunRequest):
    number: int


class XiangqiApi:
    def __init__(self, catalog: Catalog, opponents: Opponents) -> None:
        self._catalog, self._opponents = catalog, opponents
        self._searches = Slots(MAX_SEARCHES, "searches running")

    def follow(self, request: PositionRequest) -> dict[str, Any]:
        """With the PGN, so that the page can save a game after this server has gone."""
        tags = {"Event": "Against Sparring", "Red": request.red, "Black": request.black}
        followed = _game_view(request.moves)
        return followed | {"pgn": format_pgn(dated(replayed("", request.moves), tags))}

    def think(self, request: SearchRequest) -> dict[str, Any]:
        check_game(folder := self._catalog.run(request.run), "xiangqi")
        replay = replayed("", request.moves)
        with self._searches.taken():
            found = self._analysis(folder, request, replay.moves)
        best = found.get("moves", [])[:CANDIDATES]
        named = [move | _notations(replay, replay.action_of(move["move"])) for move in best]
        return {"value": found["value"], "version": found.get("version"), "candidates": named}

    def games(self, request: RunRequest) -> dict[str, Any]:
        listed = []
        for path in self._catalog.run(request.run).recent_games()[: -LISTED_GAMES - 1 : -1]:
            with contextlib.suppress(InputError, FileNotFoundError):  # pruned this instant
                listed.append(_listed(path, path.stat().st_mtime_ns))
        return {"games": listed}

    def game(self, request: GameRequest) -> dict[str, Any]:
        for path in self._catalog.run(request.run).recent_games():
            if int(path.stem) == request.number:
                record = read_records(path)[0]
                return _game_view(record.moves) | _summary(record) | {"pgn": format_pgn(record)}
        raise NotFoundError("that game has made way for newer ones")

    def _analysis(
        self, folder: RunFolder, request: SearchRequest, moves: list[str]
    ) -> dict[str, Any]:
        if request.opponent != LIVE:
            predictor = self._opponents.stored(folder, request.opponent)
            question = Question("", moves, request.simulations)
            analysis = folder.stored()[1].build_algorithm().analyse(predictor, question)
            return dataclasses.asdict(analysis) | {"version": predictor.version}
        message = AnalyzeRequest(moves=moves, simulations=request.simulations)
        with open_channel(address := live_inference(folder)) as channel:
            try:
                return as_dict(InferenceServiceStub(channel).Analyze(message, timeout=300))
            except grpc.RpcError as failure:
                raise error_of(failure, address) from None


@functools.lru_cache(maxsize=4 * LISTED_GAMES)
def _listed(path: Path, written: int) -> dict[str, Any]:
    """Reading a game replays it, and the page asks for the list every few seconds."""
    return {"number": int(path.stem)} | _summary(read_records(path)[0])


def _game_view(moves: list[str]) -> dict[str, Any]:
    """Every position of the game, and what can happen in the last."""
    replay, plies = Replay(), []
    boards = [_board(replay)]
    for move in moves:
        plies.append(_notations(replay, action := replay.action_of(move)))
        replay.take(action)
        boards.append(_board(replay))
    record = replay.record({})
    legal = [] if record.reason else replay.now.moves.tolist()
    return {
        "plies": plies,
        "boards": boards,
        "legal": [replay.text_of(action, "iccs") for action in legal],
        "result": record.result,
        "reason": record.reason,
    }


def _board(replay: Replay) -> dict[str, Any]:
    view = replay.now.observations[0]
    check = bool(in_check(view, find_general(view, 1)))
    return {"squares": replay.env.setup(0).board.tolist(), "check": check}


def _notations(replay: Replay, action: int) -> dict[str, str]:
    return {name: replay.text_of(action, name) for name in ("iccs", "wxf", "chinese")}


def _summary(record: Record) -> dict[str, Any]:
    about = {"player": record.tags.get("Red", ""), "length": len(record.moves)}
    return about | {"result": record.result, "reason": record.reason}
