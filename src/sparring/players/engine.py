"""An outside Xiangqi engine as a player, over UCCI or UCI."""

import dataclasses
import logging
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.core.arrays import Actions
from sparring.core.clock import TimeLeft
from sparring.core.player import Player
from sparring.errors import quoted
from sparring.games.player import Turn
from sparring.games.registry import load_game
from sparring.games.xiangqi.game import XiangqiEnv
from sparring.games.xiangqi.notation import ICCS, START_FEN, format_fen, parse_move
from sparring.players.board_baselines import GreedyPlayer
from sparring.players.engine_options import EngineOptions
from sparring.players.engine_process import EngineError, EngineProcess

GREETING_SECONDS, STARTUP_SECONDS, MOVE_SECONDS = 3, 60, 300
OVERTIME_SECONDS = 1  # that an engine is waited for once its clock has run out
LIMITS = ("depth", "nodes", "movetime")
NO_MOVE = re.compile(r"(no)?bestmove|\(?none\)?|null|0000|(\w\d+)\2|resign|draw", re.IGNORECASE)
RECENT_PLIES = 16  # enough to see a repetition coming, and far below any limit on quiet moves

log = logging.getLogger(__name__)


class EnginePlayer(Player[Turn]):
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
        on_step: Callable[[], None],
        own_options: EngineOptions | None = None,
        move_timeout: float = MOVE_SECONDS,
    ) -> None:
        self._name = name
        self._on_step = on_step
        self._engine = EngineProcess(name, command)
        self._seconds = move_timeout + options.get("movetime", 0) / 1000
        self._first_rank = 0
        self._speaks_ucci = False
        self._time_left: TimeLeft | None = None
        self._stand_in: GreedyPlayer | None = None
        self._go = "go" + "".join(f" {key} {options[key]}" for key in LIMITS if key in options)
        try:
            self._greet(options, own_options or EngineOptions())
        except BaseException:
            self.close()
            raise

    def act(self, turn: Turn) -> Actions:
        legal = np.split(turn.positions.moves, np.cumsum(turn.positions.counts)[:-1])
        actions, self._time_left = [], turn.time_left
        for index, (row, choices) in enumerate(zip(turn.rows, legal, strict=True)):
            self._on_step()
            assert isinstance(turn.env, XiangqiEnv)
            if (answer := self._move(*turn.env.since_last_capture(row))) is None:
                actions.append(self._move_for_it(turn, index))
                continue
            action = turn.env.turned(row, parse_move(answer)) if ICCS.fullmatch(answer) else -1
            if action not in choices.tolist():
                raise self._engine.failure(
                    f"answered {quoted(answer)}, which is not a legal "
                    f"move in {format_fen(turn.env.setup(row))}",
                    "illegal_move",
                )
            actions.append(action)
        return np.array(actions, np.uint16)

    def close(self) -> None:
        self._engine.close()

    def _greet(self, options: Mapping[str, int], own_options: EngineOptions) -> None:
        # UCCI first, since its ranks are always 0 to 9.
        self._engine.say("ucci", "isready")
        lines = self._engine.listen("ucciok", "readyok", seconds=GREETING_SECONDS)
        if lines and lines[-1] == "ucciok":
            self._engine.expect("readyok", seconds=STARTUP_SECONDS)
            skill = "setoption Skill_Level {}"
            self._speaks_ucci = True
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
        self._engine.say(*own_options.commands(self._name, lines, ucci=self._speaks_ucci))
        self._engine.say("isready")
        self._engine.expect("readyok", seconds=STARTUP_SECONDS)

    def _move(self, fen: str, history: Sequence[str]) -> str | None:
        """None if it declines even the bare board."""
        answer = self._best_move(fen, history)
        for kept in dict.fromkeys((min(RECENT_PLIES, len(history)), 0)):
            if answer is None:
                cut, env = len(history) - kept, XiangqiEnv(1)
                env.set_up(0, fen, history[:cut])
                setup = dataclasses.replace(env.setup(0), clock=0)
                answer = self._best_move(format_fen(setup), history[cut:])
        return answer

    def _move_for_it(self, turn: Turn, index: int) -> int:
        """The board alone may end its game, as one with too few pieces may. But an engine that
        never moves is broken, and a score against it would mean nothing."""
        assert isinstance(turn.env, XiangqiEnv)
        if self._stand_in is None:
            if self._best_move(START_FEN, []) is None:
                raise self._engine.failure(
                    "declines to move, even in the start position", "illegal_move"
                )
            self._stand_in = GreedyPlayer(load_game("xiangqi"), np.random.default_rng(0))
            log.warning(
                "the engine %s declines to move in %s; greedy moves for it wherever it declines",
                self._name,
                format_fen(turn.env.setup(turn.rows[index])),
            )
        one = np.array([index])
        position = Turn(turn.env, turn.rows[one], turn.positions.select(one))
        return int(self._stand_in.act(position)[0])

    def _best_move(self, fen: str, history: Sequence[str]) -> str | None:
        moves = f" moves {_renumbered(' '.join(history), self._first_rank)}" if history else ""
        go, seconds = self._go, self._seconds
        if left := self._time_left:
            black_moves = (fen.split()[1] == "b") != len(history) % 2
            go, seconds = go + self._clock_terms(left, black_moves), left.own + OVERTIME_SECONDS
        self._engine.say(f"position fen {fen}{moves}", go)
        words = self._engine.expect("bestmove", "nobestmove", seconds=seconds)[-1].split()
        answer = words[0] if words[0] == "nobestmove" else words[:2][-1]
        return None if NO_MOVE.fullmatch(answer) else _renumbered(answer, -self._first_rank)

    def _clock_terms(self, left: TimeLeft, black_moves: bool) -> str:
        own, other = (max(int(1000 * seconds), 1) for seconds in (left.own, left.opponent))
        gain = int(1000 * left.increment)
        if not self._speaks_ucci:
            red, black = (other, own) if black_moves else (own, other)
            return f" wtime {red} btime {black} winc {gain} binc {gain}"
        if "movestogo" in self._go:  # which stands for its movetime
            return ""
        return f" time {own} increment {gain} opptime {other} oppincrement {gain}"


def _renumbered(moves: str, shift: int) -> str:
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + shift), moves) if shift else moves
