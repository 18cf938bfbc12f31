"""What a binary record says of one game, before its moves are checked."""

import io
from dataclasses import dataclass, field

import numpy as np

from sparring.kernels.arrays import Array
from sparring.xiangqi.rules.board import FILES, RANKS
from sparring.xiangqi.rules.notation import KIND_OF

RESULTS = {0: "*", 1: "1-0", 2: "0-1", 3: "1/2-1/2", 4: "1/2-1/2"}  # in XQF and CBR alike

Point = tuple[int, int]  # file and rank, from Red's left corner


@dataclass
class MainLine:
    tags: dict[str, str]
    black_begins: bool = False  # as the header has it
    squares: Array = field(default_factory=lambda: np.zeros((RANKS, FILES), np.int8))
    moves: list[tuple[Point, Point]] = field(default_factory=list)

    def put(self, letter: str, point: Point, *, is_red: bool) -> None:
        file, rank = point
        self.squares[rank, file] = KIND_OF[letter] if is_red else -KIND_OF[letter]


class Cursor:
    """Reads bytes in order. Raises `EOFError` where fewer are left than are asked for."""

    def __init__(self, data: bytes) -> None:
        self._stream = io.BytesIO(data)
        self.left = len(data)

    def take(self, size: int) -> bytes:
        if not 0 <= size <= self.left:
            raise EOFError
        self.left -= size
        return self._stream.read(size)

    def number(self) -> int:
        return int.from_bytes(self.take(4), "little")
