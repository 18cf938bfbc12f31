"""An outside Xiangqi engine as a player."""

import re
from collections.abc import Callable

import numpy as np

from sparring.errors import quoted
from sparring.games.clock import TimeLeft
from sparring.games.player import Cause, Lapse, NewGames, OutsidePlayer
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions
from sparring.players.engines.process import EngineError
from sparring.players.engines.session import EngineSession
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.notation import ICCS, format_fen, parse_move
from sparring.xiangqi.rules.referee import ENDINGS, PERPETUAL_CHASE

NO_MOVE = re.compile(r"(no)?bestmove|\(?none\)?|null|0000|(\w\d+)\2|resign|draw", re.IGNORECASE)
QUIET_PLIES = 100  # without a capture, after which ElephantEye's rules end a game. Ours take 120


class EnginePlayer(OutsidePlayer):
    """It plays one game at a time, and is told to forget each before the next. If its process
    fails, it loses that game, and another takes its place."""

    def __init__(self, start: Callable[[], EngineSession], on_step: Callable[[], None]) -> None:
        self._start = start
        self._on_step = on_step
        self._session: EngineSession | None = None
        self._knows_chases = True

    def restart(self, games: NewGames) -> None:
        super().restart(games)
        if self._session:
            try:
                self._session.forget()
            except EngineError:
                self.close()
        self._session = self._session or self._start()
        self._knows_chases = self._session.knows_chases

    def knows(self, ending: str) -> bool:
        return self._knows_chases or ending != ENDINGS[PERPETUAL_CHASE]

    def act(self, turn: Turn) -> Actions:
        assert isinstance(turn.env, XiangqiEnv) and self._session
        (row,) = turn.rows.tolist()
        self._on_step()
        try:
            move = _move(self._session, turn.env, row, turn.positions.moves, turn.time_left)
        except EngineError as error:
            self.lapses[row], move = Lapse(error.cause, str(error)), 0
            if error.cause in (Cause.CRASH, Cause.HANG):
                self.close()
        return np.array([move], np.uint16)

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def _move(
    session: EngineSession, env: XiangqiEnv, row: int, legal: Actions, left: TimeLeft | None
) -> int:
    """As from a GUI, it is sent the position after the last capture and the moves since, which is
    all that repetition depends on."""
    answer = session.best_move(*env.since_last_capture(row), left)
    if ICCS.fullmatch(answer) and (action := env.turned(row, parse_move(answer))) in legal:
        return action
    setup = env.setup(row)
    said = f"answered {quoted(answer)}"
    if not NO_MOVE.fullmatch(answer):
        what = f"{said}, which is not a legal move in {format_fen(setup)}"
        raise session.failure(what, Cause.ILLEGAL_MOVE)
    if setup.clock >= QUIET_PLIES and answer.lower() != "resign":
        raise session.failure(f"{said} after {setup.clock} quiet plies", Cause.DECLINED)
    raise session.failure(f"{said}, and so gave no move in {format_fen(setup)}", Cause.NO_MOVE)
