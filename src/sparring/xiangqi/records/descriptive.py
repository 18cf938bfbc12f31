"""WXF and Chinese notation. Both say which piece, which way and how far, as the mover sees it.

Boards and moves here are from the mover's side, whose files count from 1 on its right.
"""

import functools
import re
from typing import NamedTuple

from sparring.xiangqi.rules.board import ADVISOR, ELEPHANT, FILES, HORSE, SOLDIER, SQUARES

FRONT, MIDDLE, REAR = -1, -2, -3  # places on a file; 1 and up count from the front
STRIDE = {ADVISOR: 2, HORSE: 3, ELEPHANT: 4}  # ranks plus files, of those that do not go straight
NUMERALS = "一二三四五六七八九"
DIGITS = {sign: n for signs in (NUMERALS, "123456789") for n, sign in enumerate(signs, start=1)}
NAMES = ("兵卒Pp", "仕士AaGg", "相象EeBb", "马马傌馬HhNn", "炮炮砲包Cc", "车车俥車Rr", "帅将帥將Kk")
KINDS = {sign: kind for kind, signs in enumerate(NAMES, start=1) for sign in signs}
WAYS = {"进": 1, "進": 1, "+": 1, "退": -1, "-": -1, "平": 0, ".": 0, "=": 0}
PLACES = {"前": FRONT, "+": FRONT, "中": MIDDLE, ".": MIDDLE, "=": MIDDLE, "后": REAR, "後": REAR}
PLACES |= {"-": REAR} | {letter: place for place, letter in enumerate("abcde", start=1)}

_HAN = f"[{''.join(sign for sign in KINDS if not sign.isascii())}]"
_LATIN = f"[{''.join(sign for sign in KINDS if sign.isascii())}]"
_NUMBER = f"[{NUMERALS}1-9]"
_WORDS = f"[前中后後]{_HAN}{_NUMBER}?|{_HAN}[前中后後]|(?:{_HAN}|[前中后後]){_NUMBER}"
CHINESE = f"(?:{_WORDS}|{_NUMBER}(?:{_HAN}|{_NUMBER}))[进進退平]{_NUMBER}"
WXF = f"(?:[-+]{_LATIN}[1-9]?|{_LATIN}[-+.=1-9]|[Pp][a-e]|[-+1-5][1-9])[-+.=][1-9]"
MOVE = re.compile(f"{CHINESE}|{WXF}")


class Description(NamedTuple):
    kind: int
    file: int  # or 0
    place: int  # among its like on one file, or 0
    way: int  # 1 forward, -1 back, 0 sideways
    amount: int  # ranks, for a straight move forward or back; otherwise the file reached


@functools.lru_cache(2**14)
def parse_description(text: str) -> Description:
    """The text must match `MOVE`."""
    who, way, amount = text[:-2], text[-2], text[-1]
    kind = file = place = 0
    for index, sign in enumerate(who):
        if sign in KINDS and not kind:
            kind = KINDS[sign]
        elif sign in PLACES:
            place = PLACES[sign]
        elif index == 0:
            place = DIGITS[sign]
        else:
            file = DIGITS[sign]
    return Description(kind or SOLDIER, file, place, WAYS[way], DIGITS[amount])


def meanings(said: Description, board: list[int], legal: list[int]) -> list[int]:
    """The legal moves that fit. Records often give the file where only one of two could move so."""
    kind, file, place, _, _ = said
    return [
        move
        for source, move in _fitting(said)
        if board[source] == kind
        and move in legal
        and (not place or place in _places(board, source, among_files=not file))
    ]


def describe(board: list[int], move: int) -> Description:
    source = move // SQUARES
    kind, file, place = board[source], _file(source), 0
    # Of two advisors or elephants on a file, one can only advance and the other only retreat.
    if len(column := _column(board, kind, source % FILES)) > 1 and kind not in (ADVISOR, ELEPHANT):
        named = {2: (FRONT, REAR), 3: (FRONT, MIDDLE, REAR)}.get(len(column), range(1, 6))
        place = named[column.index(source)]
        file = file if len(_doubled(board, kind)) > len(column) else 0
    return Description(kind, file, place, *_motion(kind, move))


def chinese(said: Description, side: int) -> str:
    def number(value: int) -> str:
        return chr(ord("０") + value) if side else NUMERALS[value - 1]

    piece = NAMES[said.kind - 1][side]
    place = NUMERALS[said.place - 1] if said.place > 0 else " 前中后"[-said.place]
    who = (place if said.place else piece) + (number(said.file) if said.file else piece)
    return who + "平进退"[said.way] + number(said.amount)


def wxf(said: Description) -> str:
    piece = " PAEHCRK"[said.kind]
    if not said.place:
        who = f"{piece}{said.file}"
    elif said.file:
        who = f"{' +2-'[-said.place]}{said.file}"
    else:
        who = piece + ("abcde"[said.place - 1] if said.place > 0 else " +.-"[-said.place])
    return f"{who}{'.+-'[said.way]}{said.amount}"


@functools.lru_cache(2**14)
def _fitting(said: Description) -> list[tuple[int, int]]:
    """Each square that such a move could start from on an empty board, with the move."""
    found = []
    for source in range(FILES - said.file, SQUARES, FILES) if said.file else range(SQUARES):
        ranks, files = said.way * said.amount, 0
        if said.kind in STRIDE or not said.way:
            files = _file(source) - said.amount
            ranks = said.way * (STRIDE.get(said.kind, 0) - abs(files))
        target = source + ranks * FILES + files
        move = source * SQUARES + target
        if 0 <= target < SQUARES and _motion(said.kind, move) == (said.way, said.amount):
            found.append((source, move))
    return found


def _file(square: int) -> int:
    return FILES - square % FILES


def _motion(kind: int, move: int) -> tuple[int, int]:
    source, target = divmod(move, SQUARES)
    ranks = target // FILES - source // FILES
    straight = ranks and kind not in STRIDE
    return (ranks > 0) - (ranks < 0), abs(ranks) if straight else _file(target)


def _column(board: list[int], kind: int, file: int) -> list[int]:
    """Front first."""
    return [s for s in range(SQUARES - FILES + file, -1, -FILES) if board[s] == kind]


def _doubled(board: list[int], kind: int) -> list[int]:
    """Those that share a file with their like, from the right and from the front."""
    columns = (_column(board, kind, file) for file in reversed(range(FILES)))
    return [square for column in columns if len(column) > 1 for square in column]


def _places(board: list[int], source: int, *, among_files: bool) -> set[int]:
    """Every place that the piece may be said to have."""
    if len(column := _column(board, board[source], source % FILES)) < 2:
        return set()
    index, last = column.index(source), len(column) - 1
    counted = _doubled(board, board[source]) if among_files else column
    named = {FRONT: index == 0, MIDDLE: 2 * index == last, REAR: index == last}
    return {counted.index(source) + 1, *(place for place, fits in named.items() if fits)}
