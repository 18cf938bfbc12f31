"""A referee for engines. It uses none of Sparring's code: the rules are pyffish's."""

import re
import subprocess
import time
from collections.abc import Sequence
from typing import NamedTuple, Self

import pyffish

VARIANT = "xiangqi"


class RefereeClock(NamedTuple):
    seconds: float
    increment: float
    enforced: bool = True


class RefereedGame(NamedTuple):
    red_points: float
    fault: tuple[int, str] | None  # the side, and "time" or "illegal move"
    plies: int
    least_time: list[float]  # that each side had left


class Contestant:
    def __init__(self, command: Sequence[str], protocol: str) -> None:
        self._protocol = protocol
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self._ask(protocol, f"{protocol}ok")
        option = "setoption usemillisec true\n" if protocol == "ucci" else ""
        self._ask(f"{option}isready", "readyok")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate("quit\n")

    def begin(self) -> None:
        new_game = "ucinewgame\n" if self._protocol == "uci" else ""
        self._ask(f"{new_game}isready", "readyok")

    def move(self, fen: str, moves: Sequence[str], left: Sequence[float], gain: float) -> str:
        (red, black), step = (max(round(1000 * s), 1) for s in left), round(1000 * gain)
        go = f"go wtime {red} btime {black} winc {step} binc {step}"
        if self._protocol == "ucci":
            black_moves = (fen.split()[1] == "b") != len(moves) % 2
            go = f"go time {black if black_moves else red} increment {step}"
        position = f"position fen {fen}"
        if moves:
            position += f" moves {' '.join(moves)}"
        return [*self._ask(f"{position}\n{go}", "bestmove", "nobestmove").split(), ""][1]

    def _ask(self, lines: str, *endings: str) -> str:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(lines + "\n")
        return next(str(line) for line in self._process.stdout if line.startswith(endings))


def _theirs(moves: Sequence[str]) -> list[str]:
    """pyffish counts ranks from 1."""
    return [re.sub("[0-9]", lambda rank: str(int(rank[0]) + 1), move) for move in moves]


def play_game(
    sides: Sequence[Contestant], clock: RefereeClock, opening: Sequence[str]
) -> RefereedGame:
    """As a GUI does, it sends the position after the last capture and the moves since."""
    fen, moves, left = pyffish.start_fen(VARIANT), list(opening), [clock.seconds] * 2
    least, plies = list(left), len(moves)
    for side in sides:
        side.begin()
    while True:
        mover, played = plies % 2, _theirs(moves)
        legal = pyffish.legal_moves(VARIANT, fen, played)
        over, value = pyffish.is_optional_game_end(VARIANT, fen, played)
        if over or not legal:
            points = 0 if not legal else 0.5 + ((value > 0) - (value < 0)) / 2
            return RefereedGame(1 - points if mover else points, None, plies, least)
        began = time.monotonic()
        move = sides[mover].move(fen, moves, left, clock.increment)
        left[mover] -= time.monotonic() - began
        least[mover] = min(least[mover], left[mover])
        if _theirs([move])[0] not in legal:
            return RefereedGame(mover, (mover, "illegal move"), plies, least)
        if left[mover] < 0 and clock.enforced:
            return RefereedGame(mover, (mover, "time"), plies, least)
        left[mover] += clock.increment
        moves, plies = [*moves, move], plies + 1
        if pyffish.is_capture(VARIANT, fen, played, _theirs([move])[0]):
            fen, moves = pyffish.get_fen(VARIANT, fen, _theirs(moves)), []
