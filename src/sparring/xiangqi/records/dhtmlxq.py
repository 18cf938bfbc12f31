"""DhtmlXQ, the UBB code of dpxq.com and of forums: [DhtmlXQ_movelist]7747[/DhtmlXQ_movelist].

A square is two digits: its file, then 9 less its rank. Variations and comments are passed over.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from sparring.errors import InputError, quoted
from sparring.kernels.arrays import Array
from sparring.xiangqi.records.replay import Record, replayed
from sparring.xiangqi.records.scanner import Scanner
from sparring.xiangqi.records.tokens import result_of, result_warnings
from sparring.xiangqi.rules.board import FILES, RANKS, SQUARES
from sparring.xiangqi.rules.notation import KIND_OF, START_FEN, Setup, format_fen, parse_fen

TAGS = {"title": "Title", "event": "Event", "place": "Site", "date": "Date", "round": "Round"}
TAGS |= {"red": "Red", "black": "Black", "result": "Result", "open": "Opening"}
GAME_FIELDS = ("binit", "fen", "movelist")
ARMY, ABSENT = "rnbakabnrccppppp", "99"  # binit has Red's squares in this order, then Black's

MARK = re.compile(rf"\[DhtmlXQ_(?:{'|'.join(GAME_FIELDS)})\]", re.IGNORECASE)
TOKEN = re.compile(
    r"\[/?DhtmlXQ[a-z]{0,10}\]"
    rf"|\[DhtmlXQ_(?P<name>{'|'.join([*TAGS, *GAME_FIELDS])})\]"
    r"(?P<value>(?:(?!\[/?DhtmlXQ).){0,100000}+)(?P<closed>\[/DhtmlXQ_(?P=name)\])?",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)

Fields = dict[str, re.Match[str]]


def parse_dhtmlxq(blocks: Iterable[str]) -> Iterator[Record | InputError]:
    for fields in _games(Scanner(TOKEN, blocks)):
        if fields.keys() & GAME_FIELDS:
            try:
                yield _judged(fields)
            except InputError as error:
                yield error


def _games(scanner: Scanner) -> Iterator[Fields]:
    """[DhtmlXQ] and [/DhtmlXQ] part them; where those were not copied, a repeated field does."""
    fields: Fields = {}
    for token in scanner:
        name = (token["name"] or "").lower()
        if not name or name in fields:
            yield fields
            fields = {}
            scanner.note_new_game()
        if name:
            fields[name] = token
    yield fields


def _judged(fields: Fields) -> Record:
    for name in GAME_FIELDS:
        if name in fields and not fields[name]["closed"]:
            raise InputError(f"[DhtmlXQ_{name}] is never closed; is it cut short?")
    values = {name: _plain(token["value"]) for name, token in fields.items() if token["closed"]}
    digits = "".join(values.get("movelist", "").split())
    if not re.fullmatch("(?:[0-9]{4})*", digits):
        raise InputError(f"movelist needs four digits a move, not {quoted(digits)}")
    squares = [_square(digits[at : at + 2]) for at in range(0, len(digits), 2)]
    start = parse_fen(values.get("fen") or START_FEN)
    binit = "".join(values.get("binit", "").split())
    board = _board(binit) if binit else start.board
    side = int(board[squares[0]] < 0) if squares else start.side  # binit does not say who begins
    names = [f"{chr(ord('a') + square % FILES)}{square // FILES}" for square in squares]
    moves = (source + target for source, target in zip(names[::2], names[1::2], strict=True))
    tags = {tag: values[name] for name, tag in TAGS.items() if values.get(name)}
    replay = replayed(format_fen(Setup(board, side)), moves)
    result = tags.get("Result", "")
    return replay.record(tags, result_of(result) or "*", result_warnings(result))


def _plain(value: str) -> str:
    return unicodedata.normalize("NFKC", value).strip()


def _square(digits: str) -> int:
    if int(digits[0]) >= FILES:
        raise InputError(f"{digits} is not a square: files go from 0 to 8")
    return (RANKS - 1 - int(digits[1])) * FILES + int(digits[0])


def _board(binit: str) -> Array:
    if not re.fullmatch("[0-9]{64}", binit):
        raise InputError(f"binit needs 64 digits, two for each piece, not {quoted(binit, 70)}")
    board = np.zeros(SQUARES, np.int8)
    pieces = [sign * KIND_OF[letter] for sign in (1, -1) for letter in ARMY]
    for piece, digits in zip(pieces, re.findall("..", binit), strict=True):
        if digits != ABSENT:
            if board[square := _square(digits)]:
                raise InputError(f"binit puts two pieces on {digits}")
            board[square] = piece
    return board
