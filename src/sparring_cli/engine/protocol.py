"""The conversation. Commands are read on one thread, and each `go` searches on another."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from sparring.algorithm import MAX_SIMULATIONS
from sparring.alphazero.search.open_ended import ROW
from sparring.errors import InputError, quoted
from sparring.games.xiangqi.game import XiangqiTables
from sparring.games.xiangqi.moves import perft
from sparring.games.xiangqi.notation import parse_move
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel
from sparring_cli.engine import options
from sparring_cli.engine.orders import MAX_LINE, Order, read_order, read_position
from sparring_cli.engine.thinker import Task, Thinker, Thought

MAX_PERFT_DEPTH = 7
IGNORED = ("debug", "register", "probe", "")


class Engine:
    def __init__(self, model: StoredModel, say: Callable[[str], None]) -> None:
        self._version, self._predictor = model.version, model.predictor()
        self._say = say
        self._protocol = "ucci"
        self._options = {option: option.default for option in options.OPTIONS}
        self._thinker = Thinker(self._predictor, options.HASH.default)
        self._tables: XiangqiTables | None = XiangqiTables(1)
        self._banned: set[int] = set()
        self._pool = ThreadPoolExecutor(1)
        self._task: Task | None = None
        # The first time on a machine this compiles, and a GUI will not wait that long for a name.
        self._work: Future[None] = self._pool.submit(self._warm_up)

    def hear(self, line: str) -> bool:
        """False after `quit`."""
        (command, *words), heard = line.split() or [""], time.monotonic()
        try:
            if command == "quit":
                self.finish(patient=False)
                self._say("bye")
            elif command not in IGNORED:
                self._obey(command, words, heard)
        except InputError as error:
            self._say(f"info string error: {error}")
        return command != "quit"

    def finish(self, *, patient: bool = True) -> None:
        """A script may send its next command at once, so a search that will end may do so."""
        if task := self._task:
            short = task.order.simulations <= MAX_SIMULATIONS
            if not (task.may_answer.is_set() and (patient or short)):
                task.stop()
        self._work.result()
        self._task = None

    def abandon(self) -> None:
        """Nobody is listening, and a search would keep the process alive."""
        if self._task:
            self._task.stop()

    def _obey(self, command: str, words: list[str], heard: float) -> None:
        if command in ("ucci", "uci"):
            self._protocol = command
            names = (f"id name Sparring v{self._version}", "id author the Sparring project")
            for line in (*names, *options.announcements(command), f"{command}ok"):
                self._say(line)
        elif command == "isready":
            if not self._task:
                self.finish()
            self._say("readyok")
        elif command in ("stop", "ponderhit"):
            if self._task:
                (self._task.stop if command == "stop" else self._task.ponder_hit)()
        else:
            self.finish()
            self._change(command, words, heard)

    def _change(self, command: str, words: list[str], heard: float) -> None:
        if command == "position":
            self._tables, self._banned = None, set()  # better no answer than the wrong board's
            self._tables = read_position(words)
        elif command == "banmoves":
            self._banned = set(map(parse_move, words))
        elif command == "go":
            try:
                self._go(words, heard)
            except InputError as error:
                self._say(f"info string error: {error}")
                self._say(self._no_move())
        elif command == "ucinewgame" or [command, *words] == ["setoption", "newgame"]:
            self._thinker.forget()
        elif command != "setoption":
            raise InputError(f"unknown command {quoted(command)}")
        elif setting := options.read_setting(words):
            self._options[setting[0]] = setting[1]
            if setting[0] == options.HASH:
                self._thinker = Thinker(self._predictor, setting[1])

    def _go(self, words: list[str], heard: float) -> None:
        if not (tables := self._tables):
            raise InputError("the last position was refused")
        order = read_order(
            words,
            tables.setup(0).side,
            unit=0.001 if self._options[options.MILLISECONDS] else 1,
            overhead=self._options[options.OVERHEAD] / 1000,
        )
        if order.perft is not None:
            if order.perft > MAX_PERFT_DEPTH:
                raise InputError(f"perft goes at most {MAX_PERFT_DEPTH} deep")
            self._say(f"Nodes searched: {perft(tables.setup(0).view, order.perft)}")
            return
        self._task = Task(order, heard)
        self._work = self._pool.submit(
            self._search, tables, self._allowed(tables, order), self._task
        )

    def _allowed(self, tables: XiangqiTables, order: Order) -> set[int]:
        legal = set(tables.look(ROW).moves.tolist())
        only = {tables.turned(0, parse_move(text)) for text in order.only}
        banned = {tables.turned(0, move) for move in self._banned}
        for action in sorted((only | banned) - legal):
            self._say(f"info string error: {tables.move_text(0, action)} is not legal here")
        if not (allowed := ((legal & only) or legal) - banned) and legal:
            self._say("info string every move is banned, so the ban is passed over")
        return allowed or legal

    def _search(self, tables: XiangqiTables, allowed: set[int], task: Task) -> None:
        answer = self._no_move()
        try:
            if allowed:
                lines = self._options[options.MULTI_PV]
                thought = self._thinker.think(tables, allowed, task, lines, self._report)
                if thought.kept:
                    self._say(f"info string {thought.kept} nodes were kept from the last search")
                self._report(thought)
                best, *rest = thought.variations[0].moves
                ponder = f" ponder {rest[0]}" if rest and self._options[options.PONDER] else ""
                answer = f"bestmove {best}{ponder}"
            task.may_answer.wait()
        finally:
            self._say(answer)

    def _report(self, thought: Thought) -> None:
        effort = f"nodes {thought.simulations} time {round(1000 * thought.seconds)}"
        effort += f" nps {round(thought.simulations / max(thought.seconds, 1e-3))}"
        for number, (moves, value, mate) in enumerate(thought.variations, start=1):
            score = str(round(1000 * value))
            if self._protocol == "uci":
                score = f"mate {(mate + (mate > 0)) // 2}" if mate else f"cp {score}"
            rank = f" multipv {number}" if self._options[options.MULTI_PV] > 1 else ""
            self._say(f"info depth {len(moves)}{rank} score {score} {effort} pv {' '.join(moves)}")

    def _no_move(self) -> str:
        return "nobestmove" if self._protocol == "ucci" else "bestmove (none)"

    def _warm_up(self) -> None:
        """Through a repetition and a reused tree, so that no kernel is loaded on the clock."""
        tables = read_position(["startpos", "moves", *["b0c2", "b9c7", "c2b0", "c7b9"] * 2])
        for _ in range(2):
            task = Task(Order(simulations=8), time.monotonic())
            self._thinker.think(
                tables, set(tables.look(ROW).moves.tolist()), task, 1, lambda _: None
            )
        self._thinker.forget()


def run_engine(name: str) -> None:
    model, speaking = find_model(name), threading.Lock()
    if model.settings.game != "xiangqi":
        raise InputError(f"{name} was trained on {model.settings.game}; an engine plays xiangqi")

    def say(line: str) -> None:
        with speaking:
            print(line, flush=True)

    engine = Engine(model, say)
    try:
        if all(map(engine.hear, _lines())):
            engine.finish()
    finally:
        engine.abandon()


def _lines() -> Iterator[str]:
    while line := sys.stdin.buffer.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            while (rest := sys.stdin.buffer.readline(MAX_LINE)) and not rest.endswith(b"\n"):
                pass
            line = b"position (longer than the limit)"
        yield line.decode("utf-8-sig", errors="replace")
