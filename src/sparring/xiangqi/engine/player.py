"""A Xiangqi model that plays by time, with the search of `sparring engine`."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sparring.games.clock import TimeLeft
from sparring.games.game import ROW
from sparring.games.player import Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions
from sparring.runtime.predictor import LocalPredictor
from sparring.xiangqi.engine.limits import SearchLimits, seconds_for_move
from sparring.xiangqi.engine.search import EngineSearch
from sparring.xiangqi.engine.task import Task
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.notation import parse_move

HASH_MEGABYTES = 32
OVERHEAD_SECONDS = 0.05  # kept back from a clock


class TimedPlayer(Player[Turn]):
    def __init__(
        self, predictor: LocalPredictor, options: Mapping[str, int], on_step: Callable[[], None]
    ) -> None:
        self._movetime = options.get("movetime", math.inf) / 1000
        self._on_step = on_step
        self._search = EngineSearch(predictor, HASH_MEGABYTES, options.get("threads", 1))
        self._search.warm_up(SearchLimits())

    def act(self, turn: Turn) -> Actions:
        assert isinstance(turn.env, XiangqiEnv)
        actions = []
        for row in turn.rows:
            task, env = Task([], self._on_step), turn.env.copy_of(row)
            allowed, limits = env.observe(ROW).moves.tolist(), self._limits(turn.time_left)
            thought = self._search.think(env, allowed, limits, task)
            actions.append(env.turned(0, parse_move(thought.variations[0].moves[0])))
        return np.array(actions, np.uint16)

    def _limits(self, left: TimeLeft | None) -> SearchLimits:
        if not left:
            return SearchLimits(seconds=self._movetime)
        shares = seconds_for_move(left.own - OVERHEAD_SECONDS, left.increment, left.moves_to_go)
        usual, most = (min(share, self._movetime) for share in shares)
        return SearchLimits(seconds=usual, most_seconds=most, on_the_clock=True)
