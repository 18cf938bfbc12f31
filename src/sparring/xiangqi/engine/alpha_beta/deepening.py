"""One thread's iterative deepening, with aspiration windows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparring.kernels.arrays import Array
from sparring.xiangqi.engine.alpha_beta.context import Context, set_root
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.negamax import search
from sparring.xiangqi.engine.alpha_beta.network import Network
from sparring.xiangqi.engine.alpha_beta.stack import (
    INFINITE,
    MATE,
    MATE_BOUND,
    MAX_STATIC,
    NO_MOVE,
    new_stack,
)

NODES_A_SLICE = 700  # about half a millisecond
FIRST_WINDOW, WINDOW_DEPTH = 35, 4


class Line(NamedTuple):
    actions: list[int]  # each as its mover sees it
    score: int
    depth: int
    value: float  # from -1 to 1

    @property
    def mate(self) -> int:
        """Plies to a win, or less than 0 to a loss; otherwise 0."""
        plies = MATE - abs(self.score)
        return 0 if abs(self.score) < MATE_BOUND else plies if self.score > 0 else -plies


class Deepening:
    def __init__(self, network: Network, table: Array, margins: Margins) -> None:
        self.lines: list[Line] = []  # best first
        self.depth = 0  # the last that was searched to its end
        self._stack = new_stack(len(network.bias))
        self._context = Context(self._stack, network, table, margins)

    @property
    def nodes(self) -> int:
        return int(self._stack.state["nodes"][0])

    def forget(self) -> None:
        self._stack.history[:] = self._stack.corrections[:] = self._stack.frames["killer"] = 0

    def set_root(self, board: Array, plies: Array, age: int) -> None:
        self.lines, self.depth, self._stack.state["age"] = [], 0, age
        set_root(self._context, board, plies)

    def slices(self, moves: Sequence[int], count: int, depths: range) -> Iterator[bool]:
        """Search for the best `count` of the moves. It pauses often, and yields whether it has just
        finished a depth. At every pause after the first depth, `lines` holds the best so far."""
        for depth in depths:
            for place in range(min(count, len(moves))):
                taken = {line.actions[0] for line in self.lines[:place]}
                yield from self._find_line([m for m in moves if m not in taken], place, depth)
            self.lines = sorted(self.lines[:count], key=lambda line: -line.score)
            self.depth = depth
            yield True

    def _find_line(self, moves: Sequence[int], place: int, depth: int) -> Iterator[bool]:
        root, alpha, beta, window = self._stack.frames[0], -INFINITE, INFINITE, FIRST_WINDOW
        if depth >= WINDOW_DEPTH and len(self.lines) > place:
            alpha, beta = self.lines[place].score - window, self.lines[place].score + window
        while True:
            self._stack.state["ply"], self._stack.moves[0, : len(moves)] = 0, moves
            root["alpha"], root["beta"] = alpha, beta
            root["depth"], root["listed"] = depth, len(moves)
            root["table_move"] = (
                self.lines[place].actions[0] if len(self.lines) > place else NO_MOVE
            )
            while not search(self._context, NODES_A_SLICE):
                self._take_line(place, depth)
                yield False
            self._take_line(place, depth)
            if alpha < (score := int(root["best"])) < beta:
                return
            window = 2 * window if abs(score) < MAX_STATIC else 2 * INFINITE
            if score <= alpha:
                alpha = max(score - window, -INFINITE)
            else:
                beta = min(score + window, INFINITE)
            yield False

    def _take_line(self, place: int, depth: int) -> None:
        """A move that has beaten the window's floor is the best so far, even in mid-search."""
        root = self._stack.frames[0]
        if actions := self._stack.lines[0, : root["line_length"]].tolist():
            later = (line for line in self.lines[place:] if line.actions[0] != actions[0])
            score = int(root["best"])
            self.lines[place:] = [Line(actions, score, depth, self._value(score)), *later]

    def _value(self, score: int) -> float:
        if abs(score) > MAX_STATIC:
            return math.copysign(1, score)
        return math.tanh(score / float(self._context.network.score_scale[0]))
