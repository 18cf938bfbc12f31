"""One game, played through move by move and judged by the rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sparring.errors import InputError, quoted
from sparring.games.game import MAX_HISTORY, ROW
from sparring.games.xiangqi import referee
from sparring.games.xiangqi.game import XiangqiTables
from sparring.games.xiangqi.notation import (
    ICCS,
    SIDES,
    START_FEN,
    format_fen,
    parse_fen,
    parse_move,
)
from sparring.games.xiangqi.records import descriptive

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

    @property
    def outcome(self) -> str:
        """The record's own result comes first: a referee may know better."""
        return self.result if self.declared_result == "*" else self.declared_result


class Replay:
    def __init__(self, fen: str = "") -> None:
        self.start_fen = format_fen(parse_fen(fen)) if fen else START_FEN
        self.moves: list[str] = []
        self.tables = XiangqiTables(1)
        self.tables.set_up(0, fen, [])
        self.now = self.tables.look(ROW)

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
        if action not in self.now.moves:
            raise InputError(f"ply {len(self.moves) + 1}: the move is not legal")
        self.moves.append(self.tables.move_text(0, action))
        self.tables.play(ROW, np.array([action], np.uint16))
        self.now = self.tables.look(ROW)

    def action_of(self, text: str) -> int:
        legal = self.now.moves.tolist()
        if ICCS.fullmatch(text):
            found = [a for a in [self.tables.turned(0, parse_move(text))] if a in legal]
        elif descriptive.MOVE.fullmatch(text):
            found = descriptive.meanings(descriptive.parse_description(text), self._board(), legal)
        else:
            raise InputError(f"{quoted(text)} is not a move such as h2e2, C2.5 or 炮二平五")
        if len(found) == 1:
            return found[0]
        setup = self.tables.setup(0)
        where = f"for {SIDES[setup.side]} in {format_fen(setup).split()[0]}"
        if not found:
            raise InputError(f"{text} is not legal {where}")
        choices = " or ".join(self.tables.move_text(0, action) for action in found)
        raise InputError(f"{text} is ambiguous {where}: it could be {choices}")

    def text_of(self, action: int, notation: str) -> str:
        """A move that is legal now."""
        if notation == "iccs":
            return self.tables.move_text(0, action)
        said = descriptive.describe(self._board(), action)
        side = int(self.now.players[0])
        return descriptive.wxf(said) if notation == "wxf" else descriptive.chinese(said, side)

    def record(self, tags: Mapping[str, str], declared: str = "*") -> Record:
        reason = referee.ENDINGS[self.now.endings[0]] or None
        result = RESULTS[self.now.results[0] * (1 - 2 * self.now.players[0])] if reason else "*"
        return Record(self.start_fen, list(self.moves), result, reason, dict(tags), declared)

    def _board(self) -> list[int]:
        return list(self.now.observations[0].tolist())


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
