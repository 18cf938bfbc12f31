"""Moves that name squares: ICCS (h2e2) and SAN (Che2, Hxg7), with ranks counted from 0 or 1."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from sparring.xiangqi.rules.board import ADVISOR, FILES, RANKS, SOLDIER, SQUARES
from sparring.xiangqi.rules.notation import KIND_OF

FIRST_RANKS = {"0-9": 0, "1-10": 1}

_RANK = "(?:10|[0-9])"
_TARGET = f"[a-i]{_RANK}"
SQUARE_PAIR = f"[a-iA-I]{_RANK}[-x]?[a-iA-I]{_RANK}"
PIECE_SAN = f"[KAGEBHNRCP][a-i]?{_RANK}?[-x]?{_TARGET}"
SOLDIER_SAN = f"(?:[a-i]x?)?{_TARGET}"
MOVE = re.compile(f"{SQUARE_PAIR}|{PIECE_SAN}|{SOLDIER_SAN}")

_PARTS = re.compile(f"([a-i])?({_RANK})?([-x])?([a-i])({_RANK})")
_KINDS = KIND_OF | {"g": ADVISOR}


class Reading(NamedTuple):
    """What a move's text says, with squares as the mover sees the board."""

    kind: int | None
    file: int | None  # of the source
    rank: int | None
    target: int
    captures: bool


def meanings(
    text: str, first_rank: int, side: int, board: list[int], legal: list[int]
) -> list[int]:
    """The legal moves that fit. The text must match `MOVE`."""
    for said in _readings(text, first_rank, side):
        if found := list(_fitting(said, board, legal)):
            return found
    return []


def _fitting(said: Reading, board: list[int], legal: list[int]) -> Iterable[int]:
    if said.captures and not board[said.target]:
        return
    for rank in range(RANKS) if said.rank is None else [said.rank]:
        for file in range(FILES) if said.file is None else [said.file]:
            source = rank * FILES + file
            if said.kind in (None, board[source]) and source * SQUARES + said.target in legal:
                yield source * SQUARES + said.target


@functools.lru_cache(2**15)
def _readings(text: str, first_rank: int, side: int) -> tuple[Reading, ...]:
    """C3e3 is SAN for the cannon on rank 3, or failing that the squares c3 and e3."""
    forms: list[tuple[int | None, str]] = []
    if re.fullmatch(PIECE_SAN, text):
        forms.append((_KINDS[text[0].lower()], text[1:]))
    if re.fullmatch(SQUARE_PAIR, text):
        forms.append((None, text.lower()))
    readings = (_read(*form, first_rank, side) for form in forms or [(SOLDIER, text)])
    return tuple(filter(None, readings))


def _read(kind: int | None, squares: str, first_rank: int, side: int) -> Reading | None:
    """None if a rank is off the board."""

    def seen(index: int, size: int) -> int:
        return size - 1 - index if side else index

    parts = _PARTS.fullmatch(squares)
    assert parts
    files = [seen(ord(letter) - ord("a"), FILES) for letter in parts.group(1, 4) if letter]
    ranks = [seen(int(number) - first_rank, RANKS) for number in parts.group(2, 5) if number]
    if not all(0 <= rank < RANKS for rank in ranks):
        return None
    file, rank = files[0] if parts[1] else None, ranks[0] if parts[2] else None
    return Reading(kind, file, rank, ranks[-1] * FILES + files[-1], parts[3] == "x")
