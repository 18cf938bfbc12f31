"""The API of the Xiangqi board. The page keeps the game, and sends its moves with each."""

import contextlib
import functools
from pathlib import Path
from typing import TypedDict

import grpc
from pydantic import Field

from sparring.algorithms.algorithm import MAX_SIMULATIONS, Analysis, Question, RankedMove
from sparring.config.section import Section
from sparring.errors import InputError, NotFoundError
from sparring.games.game import MAX_HISTORY
from sparring.players.loaded_model import loaded_model
from sparring.runs.folder import RunFolder
from sparring.runtime.reports import as_dict
from sparring.runtime.rpc.channel import open_channel
from sparring.runtime.rpc.handlers import Slots
from sparring.runtime.rpc.statuses import error_of
from sparring.v1.inference_pb2 import AnalyzeRequest
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring.xiangqi.records.reading import read_records
from sparring.xiangqi.records.replay import Record, Replay, replayed
from sparring.xiangqi.records.writing import dated, format_pgn
from sparring.xiangqi.rules.board import find_general
from sparring.xiangqi.rules.moves import in_check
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
    movetime: int = Field(0, ge=0)  # milliseconds, in place of the simulations


class GameRequest(RunRequest):
    number: int


class Notations(TypedDict):
    """One move, written three ways."""

    iccs: str
    wxf: str
    chinese: str


class Board(TypedDict):
    squares: list[int]  # [90]
    check: bool


class GameView(TypedDict):
    """A game of N plies."""

    plies: list[Notations]  # [N]
    boards: list[Board]  # [N + 1]
    legal: list[str]  # in the last position, as ICCS
    result: str
    reason: str | None  # None while play goes on
    pgn: str  # so that the page can save a game after this server has gone


class GameSummary(TypedDict):
    number: int
    player: str
    length: int
    result: str
    reason: str | None


class StoredGame(GameView, GameSummary):
    """A self-play game."""


class GamesReply(TypedDict):
    games: list[GameSummary]  # newest first


class Candidate(Notations):
    visits: int | None
    prior: float | None
    value: float | None  # for the side that plays it; None if the search never tried it
    proof: str


class SearchReply(TypedDict):
    version: int
    candidates: list[Candidate]  # best first


class XiangqiApi:
    def __init__(self, catalog: Catalog, opponents: Opponents) -> None:
        self._catalog, self._opponents = catalog, opponents
        self._searches = Slots(MAX_SEARCHES, "searches running")

    def follow(self, request: PositionRequest) -> GameView:
        tags = {"Event": "Against Sparring", "Red": request.red, "Black": request.black}
        return _game_view(request.moves, format_pgn(dated(replayed("", request.moves), tags)))

    def think(self, request: SearchRequest) -> SearchReply:
        check_game(folder := self._catalog.run(request.run), "xiangqi")
        replay = replayed("", request.moves)
        with self._searches.taken():
            analysis = self._analysis(folder, request, replay.moves)
        candidates = [_candidate(replay, move) for move in analysis.moves[:CANDIDATES]]
        return {"version": analysis.version, "candidates": candidates}

    def games(self, request: RunRequest) -> GamesReply:
        listed = []
        for path in self._catalog.run(request.run).recent_games()[: -LISTED_GAMES - 1 : -1]:
            with contextlib.suppress(InputError, FileNotFoundError):  # pruned this instant
                listed.append(_listed(path, path.stat().st_mtime_ns))
        return {"games": listed}

    def game(self, request: GameRequest) -> StoredGame:
        for path in self._catalog.run(request.run).recent_games():
            if int(path.stem) == request.number:
                record = read_records(path)[0]
                return {**_game_view(record.moves, format_pgn(record)), **_summary(path, record)}
        raise NotFoundError("that game has made way for newer ones")

    def _analysis(self, folder: RunFolder, request: SearchRequest, moves: list[str]) -> Analysis:
        question = Question("", moves, request.simulations, movetime=request.movetime)
        if request.opponent == LIVE:
            return _live_analysis(live_inference(folder), question)
        predictor = self._opponents.stored(folder, request.opponent)
        _, settings = folder.stored()
        model = loaded_model(settings.game_entry(), settings.build_algorithm(), predictor)
        return model.analyse(question)


def _live_analysis(address: str, question: Question) -> Analysis:
    simulations = 0 if question.movetime else question.simulations
    request = AnalyzeRequest(
        moves=question.moves, simulations=simulations, movetime=question.movetime
    )
    with open_channel(address) as channel:
        try:
            reply = InferenceServiceStub(channel).Analyze(request, timeout=300)
        except grpc.RpcError as failure:
            raise error_of(failure, address) from None
    ranked = [RankedMove(**as_dict(move)) for move in reply.moves]
    return Analysis(ranked, reply.value, reply.ending, reply.version)


def _candidate(replay: Replay, move: RankedMove) -> Candidate:
    return {
        **_notations(replay, replay.action_of(move.move)),
        "visits": move.visits,
        "prior": move.prior,
        "value": move.value,
        "proof": move.proof,
    }


@functools.lru_cache(maxsize=4 * LISTED_GAMES)
def _listed(path: Path, written: int) -> GameSummary:
    """Reading a game replays it, and the page asks for the list every few seconds."""
    return _summary(path, read_records(path)[0])


def _game_view(moves: list[str], pgn: str) -> GameView:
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
        "pgn": pgn,
    }


def _board(replay: Replay) -> Board:
    view = replay.now.observations[0]
    check = bool(in_check(view, find_general(view, 1)))
    return {"squares": replay.env.setup(0).board.tolist(), "check": check}


def _notations(replay: Replay, action: int) -> Notations:
    write = functools.partial(replay.text_of, action)
    return {"iccs": write("iccs"), "wxf": write("wxf"), "chinese": write("chinese")}


def _summary(path: Path, record: Record) -> GameSummary:
    return {
        "number": int(path.stem),
        "player": record.tags.get("Red", ""),
        "length": len(record.moves),
        "result": record.result,
        "reason": record.reason,
    }
