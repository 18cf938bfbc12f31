"""Reads PGN's main lines, in any of the three notations.

Stray text is passed over only before a game and after its result. Whatever could make one game
read as another is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sparring.errors import InputError, quoted
from sparring.games.xiangqi.records.descriptive import MOVE, NUMERALS
from sparring.games.xiangqi.records.replay import Record, Replay
from sparring.games.xiangqi.records.tokens import TOKEN, normalised, result_of

MAX_NESTING = 100
MOVES = ("move", "iccs")
SPOILED_MOVE = re.compile(rf"(?=.*[0-9{NUMERALS}])\S{{2,4}}[^\s:.、。)]\s+")

Token = re.Match[str]


@dataclass
class _Draft:
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    numbers: list[tuple[int, int]] = field(default_factory=list)  # each with the ply that follows
    ending: str = ""

    @property
    def is_open(self) -> bool:
        return bool(self.tags or self.moves or self.numbers) and not self.ending


def parse_pgn(text: str) -> Iterator[Record]:
    return map(_judged, _Reader(normalised(text)).drafts())


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._draft = _Draft()
        self._loose: dict[str, str] = {}  # said outside any tag, of a game that may follow
        self._depth = self._strays = 0
        self._prose = range(0)  # of the last line of stray text
        self._in_remark = False

    def drafts(self) -> Iterator[_Draft]:
        for token in TOKEN.finditer(self._text):
            if token.lastgroup == "unclosed":
                self._strays += 1
                if self._draft.is_open or self._strays > MAX_NESTING:
                    raise InputError("a comment's { is never closed")
            elif token.lastgroup == "word" and token[0].upper().startswith("[FEN"):
                raise InputError('the FEN tag should look like [FEN "..."], on one line')
            elif self._depth or (token.lastgroup == "bracket" and self._draft.is_open):
                self._nest(token[0])
            elif self._begins_game(token):
                if self._draft.tags or self._draft.moves:
                    yield self._draft
                self._draft = _Draft({} if token.lastgroup == "tagged" else self._loose)
                self._loose, self._prose, self._in_remark = {}, range(0), False
                self._take(token)
            elif not self._draft.is_open:
                self._pass_over(token)
            elif not self._take(token):
                break
        if self._depth:
            raise InputError("a variation's ( is never closed")
        if self._draft.tags or self._draft.moves:
            yield self._draft

    def _nest(self, word: str) -> None:
        self._depth += (word == "(") - (word == ")")
        if not 0 <= self._depth <= MAX_NESTING:
            raise InputError(f"a ) closes nothing, or variations nest over {MAX_NESTING} deep")

    def _begins_game(self, token: Token) -> bool:
        draft, kind = self._draft, token.lastgroup
        if kind == "tagged":
            return not draft.is_open or bool(draft.moves) or token["tag"] in draft.tags
        if kind == "number" and _number(token) == 1:
            if draft.is_open:
                return len(draft.moves) > 1 and ".." not in token[0]
            # So that a bad first move is not taken for a title; after a game, it may be a list.
            return not draft.ending or self._following(token)[0] in MOVES
        return kind in MOVES and not draft.is_open and not self._is_mentioned(token)

    def _is_mentioned(self, move: Token) -> bool:
        """A sentence may mention a move; with another after it, it may be the start of a game."""
        kind, same_line = self._following(move)
        if move.start() not in self._prose:
            return self._in_remark or (kind == "word" and same_line and move.lastgroup == "move")
        if kind in MOVES and (
            spoiled := SPOILED_MOVE.fullmatch(move.string, self._prose.start, move.start())
        ):
            raise InputError(f"ply 1: {quoted(spoiled[0].strip())} is not a move")
        remark = self._in_remark or bool(self._draft.ending and move.lastgroup == "move")
        return remark or kind not in MOVES

    def _following(self, token: Token) -> tuple[str | None, bool]:
        """The next token's kind, and whether it is on the same line."""
        if not (found := TOKEN.search(self._text, token.end())):
            return None, False
        return found.lastgroup, "\n" not in self._text[token.end() : found.start()]

    def _take(self, token: Token) -> bool:
        """False if there is no use in reading on."""
        draft, kind = self._draft, token.lastgroup
        if kind == "tagged":
            draft.tags[token["tag"]] = re.sub(r'\\(["\\])', r"\1", token["value"])
        elif kind == "loose_fen" and not draft.moves:
            draft.tags.setdefault("FEN", token["fen"])
        elif kind == "number":
            draft.numbers.append((_number(token), len(draft.moves)))
        elif kind == "result" or (kind == "loose_result" and draft.moves):
            draft.ending = token["said"] or token[0]
        elif kind not in ("noise", "comment", "loose_result"):
            draft.moves.append(token[0])  # any other word is refused in its turn
        return kind != "word"

    def _pass_over(self, token: Token) -> None:
        kind, in_prose = token.lastgroup, token.start() in self._prose
        if kind == "loose_fen":
            self._loose["FEN"], self._prose, self._in_remark = token["fen"], range(0), False
        elif kind == "loose_result":
            self._loose["Result"] = token["said"]
        elif kind == "number" and self._draft.ending and self._following(token)[0] in MOVES:
            numbers = self._draft.numbers
            if numbers and _number(token) == numbers[-1][0] + 1 and not self._prose:
                raise InputError(f"move {_number(token)} comes after the result")
            self._in_remark = True
        elif kind in ("word", "bracket") and not in_prose:
            end = self._text.find("\n", token.end()) % (len(self._text) + 1)
            self._prose = range(token.start(), end)


def _number(token: Token) -> int:
    return int(re.sub("[^0-9]", "", token[0]))


def _judged(draft: _Draft) -> Record:
    tags = {tag.upper(): value.strip() for tag, value in draft.tags.items()}
    replay = Replay(tags.get("FEN", ""))
    side = int(replay.now.players[0])
    doubts = _misnumbered(draft.numbers, side) | _out_of_turn(draft.moves, side)
    for ply, move in enumerate(draft.moves):
        if ply in doubts:
            raise InputError(f"ply {ply + 1}: {move} {doubts[ply]}; is a move missing?")
        replay.play(move)
    said = {result_of(draft.ending), result_of(tags.get("RESULT", ""))} - {""}
    return replay.record(draft.tags, said.pop() if len(said) == 1 else "*")


def _misnumbered(numbers: list[tuple[int, int]], first_side: int) -> dict[int, str]:
    """Numbers may count moves or plies, and one may be mistyped, but they may not slip for good."""
    slips = []
    for shift, plies in ((first_side, 2), (0, 2), (0, 1)):
        gaps = [number - (ply + shift) // plies for number, ply in numbers]
        wrong = (n for n in range(len(gaps)) if gaps[0] not in gaps[n : n + 2])
        slips.append(next(wrong, len(gaps)))
    if max(slips) == len(numbers):
        return {}
    number, ply = numbers[max(slips)]
    return {ply: f"has the number {number}, which does not follow from those before"}


def _out_of_turn(moves: list[str], first_side: int) -> dict[int, str]:
    """Red's numerals are Chinese and Black's Arabic, where a record has both. The same words
    often fit either side, so a game that had lost a move could read as another game."""
    styles = [
        None if m.isascii() or not MOVE.fullmatch(m) else m[-1] not in NUMERALS for m in moves
    ]
    if not {True, False} <= set(styles):
        return {}
    wrong = [style not in (None, (ply + first_side) % 2) for ply, style in enumerate(styles)]
    slips = (ply for ply in range(len(moves)) if all(wrong[ply : ply + 2]))
    return dict.fromkeys(slips, "is written as the other side's")
