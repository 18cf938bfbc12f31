"""The tree search from one `go` to the next. It serves ResNets, and any count of simulations."""

import copy
import dataclasses
import math
import time
from collections.abc import Callable, Collection

import numpy as np

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.algorithms.alphazero.search.open_ended import OpenSearch
from sparring.games.game import ROW
from sparring.runtime.predictor import Predictor
from sparring.xiangqi.engine.limits import (
    DEFAULT_SIMULATIONS,
    MAX_DEPTH,
    SearchLimits,
    simulations_for_depth,
)
from sparring.xiangqi.engine.task import Reporter, SearchTask, Thought, variation
from sparring.xiangqi.rules.game import Xiangqi, XiangqiEnv

AFTER_A_PROOF = 2000  # simulations in search of a quicker win


class TreeSearch:
    def __init__(self, predictor: Predictor, megabytes: int) -> None:
        self._search = OpenSearch(Xiangqi(), predictor, megabytes)
        self._env: XiangqiEnv | None = None  # at the tree's root, if it has all its moves

    def forget(self) -> None:
        self._env = None

    def think(
        self,
        env: XiangqiEnv,
        allowed: Collection[int],
        limits: SearchLimits,
        task: SearchTask,
        lines: int,
        report: Callable[[Thought], None],
    ) -> Thought:
        kept, done = self._begin(env, allowed), 0

        def thought() -> Thought:
            found = [
                variation(env, line.actions, line.value, line.mate, len(line.actions))
                for line in self._search.lines(env, lines)
            ]
            return Thought(found, done, kept, time.monotonic() - task.began)

        most, reporter = limits.simulations, Reporter(task, lambda: report(thought()))
        if limits.depth < MAX_DEPTH:
            most = min(most, simulations_for_depth(limits.depth))
        hurried = MAX_SIMULATIONS if most < math.inf else DEFAULT_SIMULATIONS
        if limits.on_the_clock and len(allowed) == 1:
            most = 1
        # The first simulation is always made, since it finds a mate in one.
        while made := self._search.simulate(env, max(most - done, 1)):
            done += made
            task.on_step()
            if limits.on_the_clock and self._search.is_proven():
                most = min(most, done + AFTER_A_PROOF)
            late = time.monotonic() >= task.clock_started + limits.seconds
            if done >= most or late or task.stopped or (task.hurried and done >= hurried):
                break
            reporter.poll()
        return thought()

    def _begin(self, env: XiangqiEnv, allowed: Collection[int]) -> int:
        root, search = env.observe(ROW), self._search
        whole = len(allowed) == len(root.moves)
        earlier, self._env = self._env, env if whole else None
        for path in search.paths_to(earlier, root) if earlier and whole else ():
            # The same board by another way may have other repetitions ahead.
            assert earlier
            if _after(earlier, path).since_last_capture(0) == env.since_last_capture(0):
                if search.advance(path):
                    return search.visits
                break
        moves = root.moves[np.isin(root.moves, list(allowed))]
        search.set_root(dataclasses.replace(root, moves=moves, counts=np.array([len(moves)], "i4")))
        return 0


def _after(env: XiangqiEnv, actions: list[int]) -> XiangqiEnv:
    env = copy.deepcopy(env)
    for action in actions:
        env.play(ROW, np.array([action], np.uint16))
    return env
