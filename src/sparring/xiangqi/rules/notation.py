"""FEN and ICCS text."""

import functools
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from sparring.errors import InputError, quoted
from sparring.kernels.arrays import Array
from sparring.xiangqi.rules.board import (
    ADVISOR,
    ELEPHANT,
    FILES,
    GENERAL,
    RANKS,
    SOLDIER,
    SQUARES,
    find_general,
    homes,
)
from sparring.xiangqi.rules.moves import in_check

START_FEN = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RNBAKABNR w - - 0 1"
ICCS = re.compile(r"([a-i])([0-9])-?([a-i])([0-9])", re.IGNORECASE | re.ASCII)

SIDES = ("Red", "Black")
LETTERS = " pabncrk"
NAMES = ("", "soldier", "advisor", "elephant", "horse", "cannon", "chariot", "general")
ARMY = (0, 5, 2, 2, 2, 2, 2, 1)
KIND_OF = {letter: kind for kind, letter in enumerate(LETTERS) if kind} | {"e": 3, "h": 4}
HOMES = {
    SOLDIER: homes(SOLDIER, (27, 29, 31, 33, 35)),
    ADVISOR: homes(ADVISOR, (3,)),
    ELEPHANT: homes(ELEPHANT, (2,)),
    GENERAL: homes(GENERAL, (4,)),
}


@dataclass(frozen=True)
class Setup:
    """What a FEN says."""

    board: Array  # [90], from Red's side
    side: int  # to move: 0 for Red
    clock: int = 0  # plies since the last capture
    move_number: int = 1

    @property
    def view(self) -> Array:
        """The board from the side to move."""
        return -self.board[::-1] if self.side else self.board.copy()


def parse_fen(fen: str) -> Setup:
    """Read a position that could stand on a real board, or say what is wrong with it."""
    try:
        placement, *fields = fen.split() or [""]
        setup = Setup(_parse_board(placement), *_parse_fields(fields))
        _check_armies(setup.board)
        waiting = -setup.view[::-1]
        if in_check(waiting, find_general(waiting, 1)):
            raise InputError(
                f"{SIDES[setup.side]} is to move but could capture the general "
                "(it is in check, or the generals face each other)"
            )
    except InputError as error:
        raise InputError(f"bad FEN {quoted(fen, 100)}: {error}") from None
    return setup


def format_fen(setup: Setup) -> str:
    ranks = []
    for rank in setup.board.reshape(RANKS, FILES)[::-1].tolist():
        text = "".join(LETTERS[p].upper() if p > 0 else LETTERS[-p] for p in rank)
        ranks.append(re.sub(" +", lambda gap: str(len(gap[0])), text))
    return f"{'/'.join(ranks)} {'wb'[setup.side]} - - {setup.clock} {setup.move_number}"


@functools.lru_cache(2**14)
def parse_move(text: str) -> int:
    """An ICCS move such as h2e2 or H2-E2, from Red's side."""
    if not (match := ICCS.fullmatch(text)):
        raise InputError(f"{quoted(text)} is not an ICCS move such as h2e2")
    source, target = (int(match[i + 1]) * FILES + ord(match[i].lower()) - ord("a") for i in (1, 3))
    return source * SQUARES + target


@functools.cache
def format_move(move: int) -> str:
    return "".join(map(_square_name, divmod(move, SQUARES)))


def _square_name(square: int) -> str:
    return f"{'abcdefghi'[square % FILES]}{square // FILES}"


def _parse_board(placement: str) -> Array:
    ranks = placement.split("/")
    if len(ranks) != RANKS:
        raise InputError(f"it needs {RANKS} ranks separated by '/', not {len(ranks)}")
    board = []
    for number, text in enumerate(reversed(ranks)):
        rank: list[int] = []
        for letter in text:
            if letter in "123456789":
                rank += [0] * int(letter)
            elif letter.isascii() and letter.lower() in KIND_OF:
                rank.append(KIND_OF[letter.lower()] * (1 if letter.isupper() else -1))
            else:
                raise InputError(f"{letter!r} is not a piece")
        if len(rank) != FILES:
            raise InputError(f"rank {number} ({quoted(text)}) has {len(rank)} files, not {FILES}")
        board += rank
    return np.array(board, np.int8)


def _parse_fields(fields: list[str]) -> tuple[int, int, int]:
    side, *rest = fields or ["w"]
    if side.lower() not in ("w", "r", "b"):
        raise InputError(f"the side to move is w, r or b, not {quoted(side)}")
    numbers = [field for field in rest if field != "-"]
    if len(numbers) > 2 or not all(re.fullmatch("[0-9]{1,6}", number) for number in numbers):
        raise InputError(f"it should end like '- - 0 1', not {quoted(' '.join(rest))}")
    clock, move_number = map(int, numbers + ["0", "1"][len(numbers) :])
    return int(side.lower() == "b"), clock, max(move_number, 1)


def _check_armies(board: Array) -> None:
    for side, view in zip(SIDES, (board, -board[::-1]), strict=True):
        army = {square: kind for square, kind in enumerate(view.tolist()) if kind > 0}
        if GENERAL not in army.values():
            raise InputError(f"{side} has no general")
        for kind, count in Counter(army.values()).items():
            if count > ARMY[kind]:
                raise InputError(f"{side} has {count} {NAMES[kind]}s; the most is {ARMY[kind]}")
        for square, kind in army.items():
            if kind in HOMES and square not in HOMES[kind]:
                name = _square_name(square if side == "Red" else SQUARES - 1 - square)
                raise InputError(f"{side}'s {NAMES[kind]} cannot stand on {name}")
