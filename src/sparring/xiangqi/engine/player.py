"""A Xiangqi model that plays by time, with the search of `sparring engine`."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sparring.games.clock import TimeLeft
from sparring.games.game import ROW
from sparring.games.player import Player
from sparring.games.turn import Appraisal, Turn
from sparring.kernels.arrays import Actions
from sparring.runtime.predictor import LocalPredictor
from sparring.xiangqi.engine.limits import SearchLimits, seconds_for_move
from sparring.xiangqi.engine.search import EngineSearch
from sparring.xiangqi.engine.task import SearchTask
from sparring.xiangqi.rules.game import XiangqiEnv

HASH_MEGABYTES = 32
OVERHEAD_SECONDS = 0.05  # kept back from a clock


class TimedPlayer(Player[Turn]):
    games_at_once = 1

    def __init__(
        self, predictor: LocalPredictor, options: Mapping[str, int], on_step: Callable[[], None]
    ) -> None:
        self._movetime = options.get("movetime", math.inf) / 1000
        self._on_step = on_step
        self._search = EngineSearch(predictor, HASH_MEGABYTES, options.get("threads", 1))
        self._search.warm_up(SearchLimits())

    def act(self, turn: Turn) -> Actions:
        return np.array([appraisal.line[0] for appraisal in self.appraise(turn)], np.uint16)

    def appraise(self, turn: Turn) -> list[Appraisal]:
        assert isinstance(turn.env, XiangqiEnv)
        appraisals = []
        for row in turn.rows:
            task, env = SearchTask([], self._on_step), turn.env.copy_of(row)
            allowed, limits = env.observe(ROW).moves.tolist(), self._limits(turn.time_left)
            best = self._search.think(env, allowed, limits, task).variations[0]
            appraisals.append(Appraisal(best.value, best.actions))
        return appraisals

    def _limits(self, left: TimeLeft | None) -> SearchLimits:
        if not left:
            return SearchLimits(seconds=self._movetime)
        shares = seconds_for_move(left.own - OVERHEAD_SECONDS, left.increment, left.moves_to_go)
        usual, most = (min(share, self._movetime) for share in shares)
        return SearchLimits(seconds=usual, most_seconds=most, on_the_clock=True)
