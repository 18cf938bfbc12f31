"""`sparring engine`: UCCI, and UCI with the same ranks 0 to 9."""

import re
import sys
import time
from collections.abc import Iterator

from sparring.algorithm import MAX_SIMULATIONS, Question
from sparring.errors import InputError, quoted
from sparring.games.xiangqi.game import XiangqiTables
from sparring.games.xiangqi.moves import perft
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel

DEFAULT_SIMULATIONS = 800
MAX_PERFT_DEPTH = 7
MAX_LINE = 65_536
IGNORED = ("setoption", "ucinewgame", "stop", "ponderhit", "debug")


class Engine:
    def __init__(self, model: StoredModel) -> None:
        self._version = model.version
        self._algorithm = model.settings.build_algorithm()
        self._predictor = model.predictor()
        self._protocol = "ucci"
        self._position: tuple[str, list[str]] | None = ("", [])

    def answer(self, command: str, words: list[str]) -> Iterator[str]:
        if command in ("ucci", "uci"):
            self._protocol = command
            yield f"id name Sparring v{self._version}"
            yield f"{command}ok"
        elif command == "isready":
            self._algorithm.analyse(self._predictor, Question("", [], 1))  # loads the compiled code
            yield "readyok"
        elif command == "position":
            self._position = None  # better no answer than one for the wrong board
            self._position = _checked_position(words)
        elif command == "go":
            yield from self._go(words)
        elif command not in IGNORED:
            raise InputError(f"unknown command {quoted(command)}")

    def _go(self, words: list[str]) -> Iterator[str]:
        no_move = "nobestmove" if self._protocol == "ucci" else "bestmove (none)"
        try:
            if not self._position:
                raise InputError("the last position was refused")
            if "perft" in words:
                tables = XiangqiTables(1)
                tables.set_up(0, *self._position)
                depth = _number(words, "perft")
                if depth > MAX_PERFT_DEPTH:
                    raise InputError(f"perft goes at most {MAX_PERFT_DEPTH} deep")
                yield f"Nodes searched: {perft(tables.setup(0).view, depth)}"
                return
            asked = _number(words, "nodes") if "nodes" in words else DEFAULT_SIMULATIONS
        except InputError as error:
            yield f"info string error: {error}"
            yield no_move
            return
        if asked > MAX_SIMULATIONS:
            yield f"info string searching the limit of {MAX_SIMULATIONS} nodes"
        started, simulations = time.monotonic(), min(max(asked, 1), MAX_SIMULATIONS)
        analysis = self._algorithm.analyse(self._predictor, Question(*self._position, simulations))
        if not analysis.moves:
            yield no_move
            return
        best, spent = analysis.moves[0].move, round(1000 * (time.monotonic() - started))
        score = f"{'cp ' * (self._protocol == 'uci')}{round(1000 * (analysis.value or 0))}"
        nodes = sum(move.visits or 0 for move in analysis.moves)
        yield f"info score {score} nodes {nodes} time {spent} pv {best}"
        yield f"bestmove {best}"


def run_engine(name: str) -> None:
    model = find_model(name)
    if model.settings.game != "xiangqi":
        raise InputError(f"{name} was trained on {model.settings.game}; an engine plays xiangqi")
    engine = Engine(model)
    for line in _lines():
        command, *words = line.split() or ["stop"]
        if command == "quit":
            print("bye", flush=True)
            return
        try:
            for reply in engine.answer(command, words):
                print(reply, flush=True)
        except InputError as error:
            print(f"info string error: {error}", flush=True)


def _lines() -> Iterator[str]:
    while line := sys.stdin.buffer.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            while (rest := sys.stdin.buffer.readline(MAX_LINE)) and not rest.endswith(b"\n"):
                pass
            line = b"position (longer than the limit)"
        yield line.decode("utf-8-sig", errors="replace")


def _checked_position(words: list[str]) -> tuple[str, list[str]]:
    split = words.index("moves") if "moves" in words else len(words)
    start, moves = words[:split], words[split + 1 :]
    if start != ["startpos"] and not (len(start) > 1 and start[0] == "fen"):
        raise InputError(
            f"expected 'position startpos|fen FEN [moves ...]' in at most {MAX_LINE} bytes"
        )
    fen = " ".join(start[1:])
    XiangqiTables(1).set_up(0, fen, moves)
    return fen, moves


def _number(words: list[str], after: str) -> int:
    text = "".join(words[words.index(after) + 1 :][:1])
    if not re.fullmatch("[0-9]{1,18}", text):
        raise InputError(f"{after} needs a whole number, not {quoted(text)}")
    return int(text)
