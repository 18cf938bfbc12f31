"""Splits text into games, and each game into its tags and the words of its main line.

Stray text is passed over only before a game, after its end, and between the numbered lines of
text that has a site's header. Whatever could make one game read as another is a fault of that
game, and reading goes on with the next.
"""

import re
from collections.abc import Iterable, Iterator

from sparring.errors import InputError, quoted
from sparring.games.game import MAX_HISTORY
from sparring.xiangqi.records import descriptive
from sparring.xiangqi.records.draft import Draft, noted
from sparring.xiangqi.records.scanner import Scanner
from sparring.xiangqi.records.tokens import (
    FIRST_TAGS,
    TOKEN,
    Token,
    begins_line,
    following,
    has_prose_after,
    is_decimal,
    line_end,
    normalised,
    number_of,
    precedes_first_move,
)

MAX_NESTING = 100
MOVES = ("move", "squares")
ANY_MOVE = (*MOVES, "soldier")
SPOILED_MOVE = re.compile(rf"(?=\S{{0,4}}[0-9{descriptive.NUMERALS}])\S{{2,4}}[^\s:.、。)]\s+")


def split_games(blocks: Iterable[str]) -> Iterator[Draft]:
    """Each block must end with a whole line."""
    return (draft for draft in _Splitter(map(normalised, blocks)).drafts() if draft.is_game)


class _Splitter:
    def __init__(self, blocks: Iterable[str]) -> None:
        self._scanner = Scanner(TOKEN, blocks)
        self._draft = Draft()
        self._next = Draft()  # what was said outside any tag, of a game that may follow
        self._depth = self._unclosed = 0
        self._prose = range(0)  # of the last line of stray text, counted from the file's start
        self._in_remark = False
        self._in_preface = False  # between a header and the line of the first move
        self._past_fault = False  # a refused game's numbers or moves have begun

    def drafts(self) -> Iterator[Draft]:
        for token in self._scanner:
            kind = token.lastgroup
            if self._depth and kind in ("tagged", "header") and begins_line(token):
                self._close_variations()
            if self._is_remark(token):
                self._skip_remark(token)
            elif kind == "unclosed":
                self._note_unclosed()
            elif self._depth or (kind == "bracket" and self._is_reading()):
                self._nest(token[0])
            elif self._begins_game(token):
                yield self._draft
                self._begin(token)
            elif not self._draft.is_open:
                self._pass_over(token)
            else:
                self._take(token)
        self._close_variations()
        yield self._draft

    def _is_reading(self) -> bool:
        return self._draft.is_open and not self._draft.is_refused

    def _refuse(self, fault: str) -> None:
        if not self._draft.is_refused:
            self._draft.fault = fault

    def _note_unclosed(self) -> None:
        self._unclosed += 1
        if self._unclosed > MAX_NESTING:  # each has cost a long search for its end
            raise InputError("a comment's { is never closed")
        if self._draft.is_open:
            self._refuse("a comment's { is never closed")

    def _nest(self, word: str) -> None:
        self._depth += (word == "(") - (word == ")")
        if not 0 <= self._depth <= MAX_NESTING:
            self._refuse(f"a ) closes nothing, or variations nest over {MAX_NESTING} deep")
            self._depth = 0

    def _close_variations(self) -> None:
        if self._depth:
            self._refuse("a variation's ( is never closed")
            self._depth = 0

    def _is_remark(self, token: Token) -> bool:
        """XQStudio puts comments between the numbered lines, with no braces around them."""
        draft = self._draft
        if not (draft.has_header and draft.numbers and draft.is_open) or self._depth:
            return False
        if token.lastgroup in ("number", "tagged", "header", "loose_result", "loose_fen", "footer"):
            return False
        return token.lastgroup != "comment" and begins_line(token) and has_prose_after(token)

    def _skip_remark(self, token: Token) -> None:
        line = token.string[token.start() : line_end(token)]
        if descriptive.MOVE.search(line):
            self._draft.last_remark = line.strip()
        self._scanner.skip_to(line_end(token))

    def _begins_game(self, token: Token) -> bool:
        draft, kind = self._draft, token.lastgroup
        if kind == "tagged":
            under_way = bool(draft.moves) or self._past_fault
            return not draft.is_open or under_way or token["tag"] in draft.tags
        if kind == "misplaced":
            return not draft.is_open or bool(draft.moves)
        if kind == "number" and number_of(token) == 1:
            if draft.is_refused and draft.is_open:
                under_way = bool(draft.moves) or self._past_fault
                return under_way and ".." not in token[0] and following(token)[0] in ANY_MOVE
            if draft.is_open:
                return len(draft.moves) > 1 and ".." not in token[0]
            # So that a bad first move is not taken for a title. Elsewhere it may be a list's.
            is_first = not (draft.ending or self._is_in_prose(token) or is_decimal(token))
            return is_first or following(token)[0] in ANY_MOVE
        return kind in ANY_MOVE and not draft.is_open and not self._is_mentioned(token)

    def _begin(self, token: Token) -> None:
        spoiled = self._spoiled_move_before(token)
        self._draft = Draft() if token.lastgroup == "tagged" else self._next
        self._draft.stray = spoiled
        self._next, self._prose = Draft(), range(0)
        self._in_remark = self._in_preface = self._past_fault = False
        if token.string.startswith(FIRST_TAGS, token.start() - 1):
            self._unclosed = 0
        self._scanner.note_new_game()
        self._take(token)

    def _is_in_prose(self, token: Token) -> bool:
        return self._scanner.offset + token.start() in self._prose

    def _is_mentioned(self, move: Token) -> bool:
        """A sentence may mention a move; with another after it, it may be the start of a game."""
        kind, same_line = following(move)
        if self._in_preface and (self._is_in_prose(move) or has_prose_after(move)):
            return True
        if move.lastgroup == "soldier":  # e4 may be just the name of a square
            return self._in_remark or self._is_in_prose(move) or kind not in ANY_MOVE
        if not self._is_in_prose(move):
            lone_san = move.lastgroup == "squares" and not move["pair"]
            in_sentence = kind == "word" and same_line and (move.lastgroup == "move" or lone_san)
            return self._in_remark or in_sentence
        if self._spoiled_move_before(move):
            return False
        remark = self._in_remark or bool(self._draft.ending and move.lastgroup == "move")
        return remark or kind not in ANY_MOVE

    def _spoiled_move_before(self, move: Token) -> str:
        start = self._prose.start - self._scanner.offset
        if move.lastgroup not in MOVES or not self._is_in_prose(move) or start < 0:
            return ""
        spoiled = SPOILED_MOVE.fullmatch(move.string, start, move.start())
        return spoiled[0].strip() if spoiled and following(move)[0] in MOVES else ""

    def _take(self, token: Token) -> None:
        draft, kind = self._draft, token.lastgroup
        under_way = bool(draft.moves) or self._past_fault
        if kind in ("footer", "header", "loose_fen") and under_way:
            draft.ending = "*"
            self._pass_over(token)
        elif kind == "tagged":
            draft.tags[token["tag"]] = re.sub(r'\\(["\\])', r"\1", token["value"])
        elif draft.is_refused:
            self._past_fault |= kind == "number" or kind in MOVES
            if kind == "result" and under_way and not following(token)[1]:
                draft.ending = token[0]
        elif kind in ANY_MOVE:
            draft.moves.append(token[0])
            draft.last_remark = ""
        elif kind == "number":
            draft.numbers.append((number_of(token), len(draft.moves)))
        elif kind == "result" or (kind == "loose_result" and under_way):
            draft.ending = token["said"] or token[0]
        elif kind == "misplaced":
            draft.fault = _misplaced(token)
        elif kind in ("header", "loose_fen", "loose_result") and not under_way:
            draft.tags = noted(Draft(), token).tags | draft.tags
        elif kind not in ("noise", "date", "comment", "footer"):
            draft.stray = token[0]
        if len(draft.moves) > MAX_HISTORY or len(draft.numbers) > 2 * MAX_HISTORY:
            self._refuse(f"it has over the limit of {MAX_HISTORY} moves")

    def _pass_over(self, token: Token) -> None:
        kind, numbers = token.lastgroup, self._draft.numbers
        if kind in ("header", "loose_fen", "loose_result", "diagram"):
            self._next = noted(self._next, token)
            if kind in ("header", "loose_fen"):
                self._prose, self._in_remark = range(0), False
                self._in_preface = self._next.has_header and precedes_first_move(token)
        elif kind == "number" and self._draft.ending and following(token)[0] in MOVES:
            if numbers and number_of(token) == numbers[-1][0] + 1 and not self._prose:
                self._refuse(f"move {number_of(token)} comes after the result")
            self._in_remark = True
        elif kind in ("word", "bracket") and not self._is_in_prose(token):
            offset = self._scanner.offset
            self._prose = range(offset + token.start(), offset + line_end(token))


def _misplaced(token: Token) -> str:
    if token[0].upper().startswith("[FEN"):
        return 'the FEN tag should look like [FEN "..."], on one line'
    return f"{quoted(token[0])} is DhtmlXQ among other text; give it a file of its own"
