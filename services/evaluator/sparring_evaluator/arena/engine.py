"""An outside Xiangqi engine as a player, over UCCI or UCI."""

import contextlib
import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.arrays import Actions
from sparring.errors import SparringError, quoted
from sparring.games.player import Turn
from sparring.games.xiangqi.game import XiangqiTables
from sparring.games.xiangqi.notation import ICCS, format_fen, parse_move
from sparring.tether import tethered

GREETING_SECONDS, STARTUP_SECONDS, MOVE_SECONDS = 3, 60, 300
LIMITS = ("depth", "nodes", "movetime")


class EngineError(SparringError):
    """An outside engine did not do its part."""


class _Conversation:
    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name = name
        self._unread = b""
        self._process = subprocess.Popen(
            tethered(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def say(self, *lines: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # listening will find it gone
            self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    def listen(self, *endings: str, seconds: float) -> list[str] | None:
        """The lines up to one whose first word is among `endings`; None if time runs out."""
        assert self._process.stdout
        lines, deadline = [], time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            line, newline, rest = self._unread.partition(b"\n")
            if newline:
                self._unread = rest
                lines.append(line.decode(errors="replace").strip())
                if lines[-1].partition(" ")[0] in endings:
                    return lines
                del lines[:-1000]
            elif select.select([self._process.stdout], [], [], left)[0]:
                if not (data := os.read(self._process.stdout.fileno(), 65536)):
                    raise EngineError(f"the engine {self._name} exited")
                self._unread = self._unread[-65536:] + data
        return None

    def expect(self, *endings: str, seconds: float) -> list[str]:
        if (lines := self.listen(*endings, seconds=seconds)) is None:
            raise EngineError(f"the engine {self._name} sent no {endings[0]} in {seconds:g} s")
        return lines

    def close(self) -> None:
        self.say("quit")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._process.kill()
        self._process.communicate()


class EnginePlayer:
    """One process plays every game of a match. As from a GUI, it is sent the position after
    the last capture and the moves since, which is all that repetition depends on."""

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
        self._go = "go " + " ".join(f"{key} {options[key]}" for key in LIMITS if key in options)
        try:
            self._greet(options)
        except BaseException:
            self.close()
            raise

    def choose(self, turn: Turn) -> Actions:
        legal = np.split(turn.positions.moves, np.cumsum(turn.positions.counts)[:-1])
        actions = []
        for row, choices in zip(turn.rows, legal, strict=True):
            self._heed()
            assert isinstance(turn.tables, XiangqiTables)
            answer = self._best_move(*turn.tables.since_last_capture(row))
            action = turn.tables.turned(row, parse_move(answer)) if ICCS.fullmatch(answer) else -1
            if action not in choices.tolist():
                raise EngineError(
                    f"the engine {self._name} answered {quoted(answer)}, which is not a legal "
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

    def _best_move(self, fen: str, history: Sequence[str]) -> str:
        moves = f" moves {_renumbered(' '.join(history), self._first_rank)}" if history else ""
        self._engine.say(f"position fen {fen}{moves}", self._go)
        words = self._engine.expect("bestmove", "nobestmove", seconds=self._seconds)[-1].split()
        return _renumbered(words[:2][-1], -self._first_rank)


def _renumbered(moves: str, shift: int) -> str:
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + shift), moves) if shift else moves
