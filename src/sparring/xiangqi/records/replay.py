"""One game, played through move by move and judged by the rules."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from sparring.errors import InputError, quoted
from sparring.games.game import MAX_HISTORY, ROW, Positions
from sparring.kernels.arrays import Array
from sparring.xiangqi.records import coordinates, descriptive
from sparring.xiangqi.rules import referee
from sparring.xiangqi.rules.board import NUM_ACTIONS, SQUARES
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.moves import ROOM, add_legal_moves
from sparring.xiangqi.rules.notation import (
    SIDES,
    START_FEN,
    Setup,
    format_fen,
    format_move,
    parse_fen,
)

NOTATIONS = ("iccs", "wxf", "chinese")
RESULTS = ("1/2-1/2", "1-0", "0-1")  # indexed by Red's result: 0, 1 or -1


@dataclass(frozen=True)
class Record:
    start_fen: str
    moves: list[str]  # ICCS
    result: str  # as the rules judge the final position: "*" if play could go on
    reason: str | None
    tags: dict[str, str]
    declared_result: str = "*"  # what the record says, which covers resignations
    warnings: list[str] = field(default_factory=list)  # where it could be read another way

    @property
    def outcome(self) -> str:
        """The record's own result comes first: a referee may know better."""
        return self.result if self.declared_result == "*" else self.declared_result


class Replay:
    """Checking a move needs only the board. The history that repetition depends on costs far
    more to keep, so `env` catches up when it is asked for."""

    def __init__(self, fen: str = "", first_rank: int = 0) -> None:
        start, self.start_fen = _start(fen or START_FEN)
        self.moves: list[str] = []
        self.actions: list[int] = []
        self.side = start.side  # to move
        self._first_rank = first_rank
        self._env: XiangqiEnv | None = None
        self._unplayed: list[int] = []  # in the env
        self._now: Positions | None = None
        self._room = np.empty(ROOM, np.uint16)
        self._see(start.view)

    @property
    def env(self) -> XiangqiEnv:
        if self._env is None:
            self._env = env_at(self.start_fen)
        if self._unplayed:
            self._env.play(ROW.repeat(len(self._unplayed)), np.array(self._unplayed, np.uint16))
            self._unplayed = []
        return self._env

    @property
    def now(self) -> Positions:
        if self._now is None:
            self._now = self.env.observe(ROW)
        return self._now

    def play(self, text: str) -> None:
        """A move in any of the notations, or `InputError` with its ply."""
        try:
            action = self.action_of(text)
        except InputError as error:
            raise InputError(f"ply {len(self.moves) + 1}: {error}") from None
        self.take(action)

    def take(self, action: int) -> None:
        if len(self.moves) == MAX_HISTORY:
            raise InputError(f"it has over the limit of {MAX_HISTORY} moves")
        if action not in self._legal:
            raise InputError(f"ply {len(self.moves) + 1}: the move is not legal")
        self.moves.append(self._iccs(action))
        self.actions.append(action)
        self._unplayed.append(action)
        source, target = divmod(action, SQUARES)
        self._view[target], self._view[source] = self._board[source], 0
        self.side, self._now = 1 - self.side, None
        self._see(-self._view[::-1])

    def action_of(self, text: str) -> int:
        board, legal = self._board, self._legal
        if coordinates.MOVE.fullmatch(text):
            found = coordinates.meanings(text, self._first_rank, self.side, board, legal)
        elif descriptive.MOVE.fullmatch(text):
            found = descriptive.meanings(descriptive.parse_description(text), board, legal)
        else:
            raise InputError(f"{quoted(text)} is not a move such as h2e2, C2.5 or 炮二平五")
        if len(found) == 1:
            return found[0]
        setup = Setup(-self._view[::-1] if self.side else self._view, self.side)
        where = f"for {SIDES[self.side]} in {format_fen(setup).split()[0]}"
        where += ", with ranks from 1 to 10" * self._first_rank
        if not found:
            raise InputError(f"{text} is not legal {where}")
        choices = " or ".join(map(self._iccs, found))
        raise InputError(f"{text} is ambiguous {where}: it could be {choices}")

    def text_of(self, action: int, notation: str) -> str:
        """A move that is legal now."""
        if notation == "iccs":
            return self._iccs(action)
        said = descriptive.describe(self._board, action)
        return descriptive.wxf(said) if notation == "wxf" else descriptive.chinese(said, self.side)

    def record(
        self, tags: Mapping[str, str], declared: str = "*", warnings: Iterable[str] = ()
    ) -> Record:
        reason = referee.ENDINGS[self.now.endings[0]] or None
        result = RESULTS[self.now.results[0] * (1 - 2 * self.side)] if reason else "*"
        return Record(
            self.start_fen, list(self.moves), result, reason, dict(tags), declared, list(warnings)
        )

    def _see(self, view: Array) -> None:
        """Takes the board as the side to move sees it."""
        self._view = view
        self._board: list[int] = view.tolist()
        self._legal: list[int] = self._room[: add_legal_moves(view, self._room, 0)].tolist()

    def _iccs(self, action: int) -> str:
        return format_move(NUM_ACTIONS - 1 - action if self.side else action)


@functools.lru_cache(16)
def _start(fen: str) -> tuple[Setup, str]:
    setup = parse_fen(fen)
    return setup, format_fen(setup)


def env_at(fen: str) -> XiangqiEnv:
    env = XiangqiEnv(1)
    if fen != START_FEN:
        env.set_up(0, fen, [])
    return env


def replayed(fen: str, moves: Iterable[str]) -> Replay:
    replay = Replay(fen)
    for text in moves:
        replay.play(text)
    return replay


def in_notation(record: Record, notation: str) -> list[str]:
    if notation not in NOTATIONS:
        raise InputError(f"there is no notation {quoted(notation)}; choose {', '.join(NOTATIONS)}")
    if notation == "iccs":
        return record.moves
    replay, texts = Replay(record.start_fen), []
    for move in record.moves:
        texts.append(replay.text_of(action := replay.action_of(move), notation))
        replay.take(action)
    return texts
