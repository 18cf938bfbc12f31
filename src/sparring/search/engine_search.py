"""The engine's search, from one `go` to the next."""

import copy
import dataclasses
import math
import threading
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from sparring.algorithms.alphazero.search.open_ended import OpenSearch
from sparring.core.algorithm import MAX_SIMULATIONS
from sparring.core.predictor import Predictor
from sparring.games.game import ROW
from sparring.games.xiangqi.board import NUM_ACTIONS
from sparring.games.xiangqi.game import Xiangqi, XiangqiEnv
from sparring.search.limits import DEFAULT_SIMULATIONS, SearchLimits

FIRST_REPORT_SECONDS, REPORT_SECONDS = 0.25, 1.0
AFTER_A_PROOF = 2000  # simulations in search of a quicker win


class Variation(NamedTuple):
    moves: list[str]
    value: float
    mate: int  # in plies


class Thought(NamedTuple):
    variations: list[Variation]  # best first
    simulations: int
    kept: int  # from the last search
    seconds: float


class Task:
    """One `go`, as both threads see it."""

    def __init__(self, words: Collection[str]) -> None:
        self.began = time.monotonic()
        self.stopped = self.answered = False
        self.hurried = False  # by `quit`, which only a short search may outlast
        self.clock_started = math.inf if "ponder" in words else self.began
        self.may_answer = threading.Event()
        self._infinite = "infinite" in words
        if not (self._infinite or "ponder" in words):
            self.may_answer.set()

    def stop(self) -> None:
        self.stopped = True
        self.may_answer.set()

    def ponder_hit(self) -> None:
        if not (self._infinite or self.may_answer.is_set()):
            self.clock_started = time.monotonic()
            self.may_answer.set()

    def is_over(self, limits: SearchLimits, done: int, now: float) -> bool:
        short = MAX_SIMULATIONS if limits.simulations < math.inf else DEFAULT_SIMULATIONS
        left = self.hurried and done >= short
        return self.stopped or left or now >= self.clock_started + limits.seconds


class EngineSearch:
    def __init__(self, predictor: Predictor, megabytes: int) -> None:
        self._search = OpenSearch(Xiangqi(), predictor, megabytes)
        self._env: XiangqiEnv | None = None  # at the tree's root, if it has all its moves

    def forget(self) -> None:
        self._env = None

    def warm_up(self) -> None:
        """Through a repetition and a reused tree, so that no kernel is loaded on the clock."""
        (env := XiangqiEnv(1)).set_up(0, "", ["b0c2", "b9c7", "c2b0", "c7b9"] * 2)
        moves = env.observe(ROW).moves.tolist()
        for _ in range(2):
            self.think(env, moves, SearchLimits(simulations=8), Task([]), 1, lambda _: None)
        self.forget()

    def think(
        self,
        env: XiangqiEnv,
        allowed: Collection[int],
        limits: SearchLimits,
        task: Task,
        lines: int,
        report: Callable[[Thought], None],
    ) -> Thought:
        kept, done = self._begin(env, allowed), 0

        def thought() -> Thought:
            found = [
                Variation(_texts(env, line.actions), line.value, line.mate)
                for line in self._search.lines(env, lines)
            ]
            return Thought(found, done, kept, time.monotonic() - task.began)

        most, next_report = limits.simulations, task.began + FIRST_REPORT_SECONDS
        if limits.on_the_clock and len(allowed) == 1:
            most = 1
        # The first simulation is always made, since it finds a mate in one.
        while made := self._search.simulate(env, max(most - done, 1)):
            done, now = done + made, time.monotonic()
            if limits.on_the_clock and self._search.is_proven():
                most = min(most, done + AFTER_A_PROOF)
            if done >= most or task.is_over(limits, done, now):
                break
            if now >= next_report:
                report(thought())
                next_report = now + min(now - task.began, REPORT_SECONDS)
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


def _texts(env: XiangqiEnv, actions: list[int]) -> list[str]:
    """Sides take turns, so every other move is seen from across the board."""
    return [
        env.move_text(0, NUM_ACTIONS - 1 - action if ply % 2 else action)
        for ply, action in enumerate(actions)
    ]
