"""The conversation. Commands are done in order on one thread, so that the thread which reads
them is always free to hear `stop`."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from sparring.errors import InputError, StoppedError, quoted
from sparring.games.game import ROW
from sparring.runs.model_file import StoredModel
from sparring.runtime.machine import cores, memory_limit
from sparring.xiangqi.engine.limits import SearchLimits
from sparring.xiangqi.engine.search import EngineSearch
from sparring.xiangqi.engine.task import SearchTask, Thought
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.moves import perft
from sparring.xiangqi.rules.notation import parse_move
from sparring.xiangqi.uci import options
from sparring.xiangqi.uci.orders import Order, read_order, read_position

MAX_PERFT_DEPTH, PERFT_DEPTH_AT_ONCE = 7, 5
IGNORED = ("debug", "register", "probe", "")
POSITION_WORDS = ("fen", "startpos", "moves")  # UCI-Cyclone leaves out `position` before them


class Engine:
    def __init__(
        self, model: StoredModel, say: Callable[[str], None], spec: Mapping[str, int] | None = None
    ) -> None:
        """`spec` has the player's options. Its limit is for a `go` that sets none."""
        self._spec = spec or {}
        self._predictor = model.predictor()
        self._say = say
        self.protocol = "ucci"
        self._options = {option: option.default for option in options.OPTIONS}
        self._options[options.THREADS] = threads = self._spec.get("threads", 1)
        self._engine = EngineSearch(self._predictor, options.HASH.default, threads)
        self._env: XiangqiEnv | None = XiangqiEnv(1)
        self._banned: set[int] = set()
        self._pool = ThreadPoolExecutor(1)
        self._tasks: list[SearchTask] = []  # each `go` that has not been answered
        self._unit_known = False
        # The first time on a machine this compiles, and `stop` and `quit` must be heard meanwhile.
        self._work: Future[None] = self._pool.submit(self._warm_up)

    def hear(self, line: str) -> bool:
        """False after `quit`."""
        command, *words = line.split() or [""]
        if command.lower() in ("position", *POSITION_WORDS):  # never answer for the last board
            command = command.lower()
        if command in POSITION_WORDS or "/" in command:
            command, words = "position", [command, *words]
        self._tasks = [task for task in self._tasks if not task.answered]
        if command == "quit":
            self.finish(patient=False)
            if self.protocol == "ucci":
                self._say("bye")
        elif command in ("stop", "ponderhit"):
            for task in self._tasks:
                (task.stop if command == "stop" else task.ponder_hit)()
        elif command == "isready" and self._tasks:
            self._say("readyok")
        elif command in options.PROTOCOLS and not self._tasks:
            self._greet(command)
        elif command == "go":
            self._release(patient=True)
            task = SearchTask(words)
            self._tasks.append(task)
            self._work = self._pool.submit(self._go, words, task)
        elif command not in IGNORED:
            self._work = self._pool.submit(self._obey, command, words)
        return command != "quit"

    def finish(self, *, patient: bool = True) -> None:
        self._release(patient=patient)
        self._work.result()

    def abandon(self) -> None:
        """Nobody is listening, and a search would keep the process alive."""
        for task in self._tasks:
            task.stop()

    def _release(self, *, patient: bool) -> None:
        """A script may send its next command at once, so a search that will end may do so."""
        for task in self._tasks:
            if not task.may_answer.is_set():
                task.stop()
            task.hurried |= not patient

    def _greet(self, protocol: str) -> None:
        self.protocol = protocol
        for line in options.greeting(protocol).splitlines():
            self._say(line)

    def _obey(self, command: str, words: list[str]) -> None:
        try:
            self._change(command, words)
        except InputError as error:
            self._say(f"info string error: {error}")

    def _change(self, command: str, words: list[str]) -> None:
        if command == "isready":
            self._say("readyok")
        elif command in options.PROTOCOLS:
            self._greet(command)
        elif command == "position":
            self._env, self._banned = None, set()  # better no answer than the wrong board's
            self._env = read_position(words)
        elif command == "banmoves":
            self._banned = set(map(parse_move, words))
        elif command == "ucinewgame" or [command, *words] == ["setoption", "newgame"]:
            self._engine.forget()
        elif command != "setoption":
            raise InputError(f"unknown command {quoted(command)}")
        elif setting := options.read_setting(words):
            self._set(*setting)

    def _set(self, option: options.Option, asked: int) -> None:
        low, high = option.limits or (0, 1)
        if option == options.HASH:
            high = max(min(high, memory_limit() // 2**21), low)  # half of it, in MB
        elif option == options.THREADS:
            high = min(high, cores())
        self._options[option] = value = min(max(asked, low), high)
        if value != asked:
            self._say(f"info string {option.uci} is set to {value}; here it is {low} to {high}")
        self._unit_known |= option == options.MILLISECONDS
        if option in (options.HASH, options.THREADS):
            sizes = self._options[options.HASH], self._options[options.THREADS]
            self._engine = EngineSearch(self._predictor, *sizes)
            self._engine.warm_up(SearchLimits())

    def _go(self, words: list[str], task: SearchTask) -> None:
        answer = self._no_move()
        try:
            if not (env := self._env):
                raise InputError("the last position was refused")
            order = self._order(words, env.setup(0).side)
            if order.perft is None:
                answer = self._search(env, order, task) or answer
            elif order.perft > MAX_PERFT_DEPTH:
                raise InputError(f"perft goes at most {MAX_PERFT_DEPTH} deep")
            else:
                answer = f"Nodes searched: {_perft(env, order.perft, task)}"
        except Exception as error:  # a GUI would wait for ever
            self._say(f"info string error: {error}")
        task.answered = True
        self._say(answer)

    def _order(self, words: list[str], side: int) -> Order:
        if "time" in words and not self._unit_known:
            self._unit_known = True
            self._say("info string time is read as milliseconds, unless usemillisec is set false")
        unit = 0.001 if self._options[options.MILLISECONDS] else 1
        overhead = self._options[options.OVERHEAD] / 1000
        order = read_order(words, side, unit=unit, overhead=overhead, spec=self._spec)
        for flaw in order.flaws:
            self._say(f"info string error: {flaw}")
        return order

    def _allowed(self, env: XiangqiEnv, order: Order) -> set[int]:
        legal = set(env.observe(ROW).moves.tolist())
        only = {env.turned(0, parse_move(text)) for text in order.only}
        banned = {env.turned(0, move) for move in self._banned}
        for action in sorted((only | banned) - legal):
            self._say(f"info string error: {env.move_text(0, action)} is not legal here")
        if not (allowed := ((legal & only) or legal) - banned) and legal:
            self._say("info string every move is banned, so the ban is passed over")
        return allowed or legal

    def _search(self, env: XiangqiEnv, order: Order, task: SearchTask) -> str:
        answer = ""
        if allowed := self._allowed(env, order):
            lines = self._options[options.MULTI_PV]
            thought = self._engine.think(env, allowed, order, task, lines, self._report)
            if thought.kept:
                self._say(f"info string {thought.kept} nodes were kept from the last search")
            self._report(thought)
            best, *rest = thought.variations[0].moves
            ponder = f" ponder {rest[0]}" if rest and self._options[options.PONDER] else ""
            answer = f"bestmove {best}{ponder}"
        task.may_answer.wait()
        return answer

    def _report(self, thought: Thought) -> None:
        effort = f"nodes {thought.nodes} time {round(1000 * thought.seconds)}"
        effort += f" nps {round(thought.nodes / max(thought.seconds, 1e-3))}"
        for number, (moves, _, value, mate, depth) in enumerate(thought.variations, start=1):
            score = str(round(1000 * value))
            if self.protocol == "uci":
                score = f"mate {(mate + (mate > 0)) // 2}" if mate else f"cp {score}"
            rank = f" multipv {number}" if self._options[options.MULTI_PV] > 1 else ""
            self._say(f"info depth {depth}{rank} score {score} {effort} pv {' '.join(moves)}")

    def _warm_up(self) -> None:
        """The search for timed play last, so that it is the one that is ready."""
        for limits in (SearchLimits(simulations=1), SearchLimits()):
            self._engine.warm_up(limits)

    def _no_move(self) -> str:
        return "nobestmove" if self.protocol == "ucci" else "bestmove (none)"


def _perft(env: XiangqiEnv, depth: int, task: SearchTask) -> int:
    """In parts of about a second, between which it can be stopped."""
    if depth <= PERFT_DEPTH_AT_ONCE:
        return perft(env.setup(0).view, depth)
    leaves = 0
    for move in env.observe(ROW).moves:
        if task.stopped:
            raise StoppedError("perft was stopped")
        child = env.copy_of(0)
        child.play(ROW, np.array([move]))
        leaves += _perft(child, depth - 1, task)
    return leaves
