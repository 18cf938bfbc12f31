"""One request to think about a move, and what a search answers."""

import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sparring.xiangqi.rules.board import NUM_ACTIONS
from sparring.xiangqi.rules.game import XiangqiEnv

FIRST_REPORT_SECONDS, REPORT_SECONDS = 0.25, 1.0


class Variation(NamedTuple):
    moves: list[str]
    actions: tuple[int, ...]  # the same, each as its mover sees it
    value: float
    mate: int  # in plies
    depth: int


class Thought(NamedTuple):
    variations: list[Variation]  # best first
    nodes: int  # or simulations
    kept: int  # of a tree, from the last search
    seconds: float


class SearchTask:
    """One `go`, as the thread that searches and the thread that listens both see it."""

    def __init__(self, words: Collection[str], on_step: Callable[[], None] = lambda: None) -> None:
        self.began = time.monotonic()
        self.on_step = on_step  # called often; it may sleep, or raise to cancel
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


class Reporter:
    """Reports at growing intervals."""

    def __init__(self, task: SearchTask, report: Callable[[], None]) -> None:
        self._began = task.began
        self._report = report
        self._due = task.began + FIRST_REPORT_SECONDS

    def poll(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._report()
            self._due = now + min(now - self._began, REPORT_SECONDS)


def variation(
    env: XiangqiEnv, actions: Sequence[int], value: float, mate: int, depth: int
) -> Variation:
    # Sides take turns, so every other move is seen from across the board.
    seen = (NUM_ACTIONS - 1 - action if ply % 2 else action for ply, action in enumerate(actions))
    moves = [env.move_text(0, action) for action in seen]
    return Variation(moves, tuple(actions), value, mate, depth)
