"""An outside Xiangqi engine as a player, over UCCI or UCI."""

import contextlib
import dataclasses
import logging
import os
import re
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.arrays import Actions
from sparring.errors import SparringError, quoted
from sparring.games.catalog import load_game
from sparring.games.player import Turn
from sparring.games.xiangqi.game import XiangqiTables
from sparring.games.xiangqi.notation import ICCS, START_FEN, format_fen, parse_move
from sparring.measures.board_baselines import GreedyPlayer
from sparring.tether import tethered

GREETING_SECONDS, STARTUP_SECONDS, MOVE_SECONDS = 3, 60, 300
LIMITS = ("depth", "nodes", "movetime")
NO_MOVE = re.compile(r"(no)?bestmove|\(?none\)?|null|0000|(\w\d+)\2|resign|draw", re.IGNORECASE)
RECENT_PLIES = 16  # enough to see a repetition coming, and far below any limit on quiet moves
KEPT_LINES, KEPT_BYTES = 5, 1000  # of what an engine printed, for the message if it fails

log = logging.getLogger(__name__)


class EngineError(SparringError):
    """An outside engine did not do its part."""


class _Conversation:
    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name = name
        self._unread = self._errors = b""
        self._latest = deque[str](maxlen=KEPT_LINES)
        self._process = subprocess.Popen(
            tethered(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdout and self._process.stderr
        self._stdout, self._stderr = self._process.stdout.fileno(), self._process.stderr.fileno()
        self._open = [self._stdout, self._stderr]

    def say(self, *lines: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # listening will find it gone
            self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    def listen(self, *endings: str, seconds: float) -> list[str] | None:
        """The lines up to one whose first word is among `endings`; None if time runs out."""
        lines, deadline = [], time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            line, newline, rest = self._unread.partition(b"\n")
            if newline:
                self._unread = rest
                lines.append(line.decode(errors="replace").strip())
                self._latest.append(lines[-1])
                if lines[-1].partition(" ")[0] in endings:
                    return lines
                del lines[:-1000]
            elif self._stdout in self._open:
                self._read(left)
            else:
                raise self.failure(self._how_it_ended())
        return None

    def expect(self, *endings: str, seconds: float) -> list[str]:
        if (lines := self.listen(*endings, seconds=seconds)) is None:
            raise self.failure(f"sent no {endings[0]} in {seconds:g} s")
        return lines

    def failure(self, what: str) -> EngineError:
        """With the last that it printed, which usually names the cause."""
        self._read(0)
        output = [*self._latest, self._unread[-KEPT_BYTES:].decode(errors="replace")]
        errors = self._errors.decode(errors="replace").splitlines()
        message = f"the engine {self._name} {what}"
        for stream, lines in (("output", output), ("standard error", errors)):
            if kept := [line.strip() for line in lines if line.strip()][-KEPT_LINES:]:
                message += f"; its {stream} ended: {', '.join(quoted(x, 200) for x in kept)}"
        return EngineError(message)

    def close(self) -> None:
        self.say("quit")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._process.kill()
        self._process.communicate()

    def _read(self, seconds: float) -> None:
        for stream in select.select(self._open, [], [], seconds)[0]:
            if not (data := os.read(stream, 65536)):
                self._open.remove(stream)
            elif stream == self._stdout:
                self._unread = self._unread[-65536:] + data
            else:
                self._errors = (self._errors + data)[-KEPT_BYTES:]

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if status < 0:
            return f"exited on signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


class EnginePlayer:
    """One process plays every game of a match. As from a GUI, it is sent the position after
    the last capture and the moves since, which is all that repetition depends on.

    An engine may decline to move where its own rules end the game: ElephantEye does after 100
    plies without a capture. Ours decide, so it is asked again with less of the history.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        options: Mapping[str, int],
        heed: Callable[[], None],
    ) -> None:
        self._name = name
        self._heed = heed
        self._engine = _Conversation(name, command)
        self._seconds = MOVE_SECONDS + options.get("movetime", 0) / 1000
        self._first_rank = 0
        self._stand_in: GreedyPlayer | None = None
        self._go = "go " + " ".join(f"{key} {options[key]}" for key in LIMITS if key in options)
        try:
            self._greet(options)
        except BaseException:
            self.close()
            raise

    def choose(self, turn: Turn) -> Actions:
        legal = np.split(turn.positions.moves, np.cumsum(turn.positions.counts)[:-1])
        actions = []
        for index, (row, choices) in enumerate(zip(turn.rows, legal, strict=True)):
            self._heed()
            assert isinstance(turn.tables, XiangqiTables)
            if (answer := self._move(*turn.tables.since_last_capture(row))) is None:
                actions.append(self._move_for_it(turn, index))
                continue
            action = turn.tables.turned(row, parse_move(answer)) if ICCS.fullmatch(answer) else -1
            if action not in choices.tolist():
                raise self._engine.failure(
                    f"answered {quoted(answer)}, which is not a legal "
                    f"move in {format_fen(turn.tables.setup(row))}"
                )
            actions.append(action)
        return np.array(actions, np.uint16)

    def close(self) -> None:
        self._engine.close()

    def _greet(self, options: Mapping[str, int]) -> None:
        # UCCI first, since its ranks are always 0 to 9.
        self._engine.say("ucci", "isready")
        lines = self._engine.listen("ucciok", "readyok", seconds=GREETING_SECONDS)
        if lines and lines[-1] == "ucciok":
            self._engine.expect("readyok", seconds=STARTUP_SECONDS)
            skill = "setoption Skill_Level {}"
            if "movetime" in options:
                self._engine.say("setoption usemillisec true")
                if not any("Fairy-Stockfish" in line for line in lines):
                    # UCCI has no movetime: a clock with one move to go is the nearest.
                    self._go = re.sub(r"movetime (\d+)", r"time \1 movestogo 1", self._go)
        else:
            self._engine.say("uci")
            lines = self._engine.expect("uciok", seconds=STARTUP_SECONDS)
            skill = "setoption name Skill Level value {}"
            if any("UCI_Variant" in line for line in lines):
                self._engine.say("setoption name UCI_Variant value xiangqi")
                self._first_rank = 1
        if "skill" in options:
            if not any(re.search("Skill.Level", line) for line in lines):
                raise EngineError(f"the engine {self._name} has no Skill Level; leave out skill=")
            self._engine.say(skill.format(options["skill"]))
        self._engine.say("isready")
        self._engine.expect("readyok", seconds=STARTUP_SECONDS)

    def _move(self, fen: str, history: Sequence[str]) -> str | None:
        """None if it declines even the bare board."""
        answer = self._best_move(fen, history)
        for kept in dict.fromkeys((min(RECENT_PLIES, len(history)), 0)):
            if answer is None:
                cut, tables = len(history) - kept, XiangqiTables(1)
                tables.set_up(0, fen, history[:cut])
                setup = dataclasses.replace(tables.setup(0), clock=0)
                answer = self._best_move(format_fen(setup), history[cut:])
        return answer

    def _move_for_it(self, turn: Turn, index: int) -> int:
        """The board alone may end its game, as one with too few pieces may. But an engine that
        never moves is broken, and a score against it would mean nothing."""
        assert isinstance(turn.tables, XiangqiTables)
        if self._stand_in is None:
            if self._best_move(START_FEN, []) is None:
                raise self._engine.failure("declines to move, even in the start position")
            self._stand_in = GreedyPlayer(load_game("xiangqi"), np.random.default_rng(0))
            log.warning(
                "the engine %s declines to move in %s; greedy moves for it wherever it declines",
                self._name,
                format_fen(turn.tables.setup(turn.rows[index])),
            )
        one = np.array([index])
        position = Turn(turn.tables, turn.rows[one], turn.positions.select(one))
        return int(self._stand_in.choose(position)[0])

    def _best_move(self, fen: str, history: Sequence[str]) -> str | None:
        moves = f" moves {_renumbered(' '.join(history), self._first_rank)}" if history else ""
        self._engine.say(f"position fen {fen}{moves}", self._go)
        words = self._engine.expect("bestmove", "nobestmove", seconds=self._seconds)[-1].split()
        answer = words[0] if words[0] == "nobestmove" else words[:2][-1]
        return None if NO_MOVE.fullmatch(answer) else _renumbered(answer, -self._first_rank)


def _renumbered(moves: str, shift: int) -> str:
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + shift), moves) if shift else moves
