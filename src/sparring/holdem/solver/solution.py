"""A solved spot, and the strategy after any betting in it."""

import itertools
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.holdem.cards.deck import HOLES, format_cards
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import ACTOR
from sparring.holdem.solver.lines import Lines
from sparring.holdem.solver.solver import Solver
from sparring.kernels.arrays import Array

DIGITS = 6


@dataclass(frozen=True, eq=False)
class SpotStrategy:
    """What the player to act does with each of the H holes of its range."""

    player: int  # 0 for the first to act
    board: str
    pot: float  # with the bets so far
    actions: list[str]  # [A]; an amount is the player's total since the spot began
    holes: list[str]  # [H]
    weights: Array  # [H], the weight in its range, times how often it plays this way
    meetings: Array  # [H], the share of the opponent's range that is here, and fits its cards
    probabilities: Array  # [H, A]
    values: Array  # [H], in chips, as `Solution.value`; NaN if the opponent never comes here

    def to_dict(self) -> dict[str, Any]:
        return {
            name: _listed(field) if isinstance(field, np.ndarray) else field
            for name, field in vars(self).items()
        }


def _listed(numbers: Array) -> Any:
    return np.where(np.isnan(numbers), np.array(None), numbers.round(DIGITS) + 0.0).tolist()


class Solution:
    """What `solve` returns. It keeps the whole tree, so `at` needs no more solving."""

    def __init__(self, solver: Solver, lines: Lines, ranges: Array, exploitability: float) -> None:
        self.value = solver.winnings(0) / lines.scale  # the first player's, less half the pot
        self.exploitability = exploitability  # in chips
        self.iterations = solver.iterations
        self._solver, self._lines, self._ranges = solver, lines, ranges
        self._lock = threading.Lock()  # the solver has one work array
        self.strategy = self.at(())

    def __repr__(self) -> str:
        figures = f"value {self.value:.2f}, exploitability {self.exploitability:.2f} chips"
        return f"<Solution of {self.strategy.board}: {figures}>"

    def to_dict(self, moves: Iterable[str] = ()) -> dict[str, Any]:
        figures = {"value": self.value, "exploitability": self.exploitability}
        return figures | {"iterations": self.iterations, "strategy": self.at(moves).to_dict()}

    def at(self, moves: Iterable[str]) -> SpotStrategy:
        """After actions such as "check" and "r1000", with the river card where it is dealt."""
        path, solver = self._lines.to_decision(moves), self._solver
        tree, node, river = path[-1]
        seat, board = int(tree.states[node, ACTOR]), self._lines.board_at(path[-1])
        ranges = self._ranges * possible_holes(board)
        rows = np.flatnonzero(ranges[seat])[::-1]
        for before, after in itertools.pairwise(path):
            if before.awaits() == "action":
                choice = after.node - before.tree.children(before.node).start
                chances = solver.policy(before.node, before.river)[choice]
                ranges[before.tree.states[before.node, ACTOR]] *= chances
        with self._lock:
            values = solver.values(seat) if river is None else solver.river_values(seat, river)
        theirs = ranges[1 - seat] / self._ranges[1 - seat].sum()
        meetings = facing(theirs)[rows]
        # Below this, the value would be mostly rounding.
        met = np.where(meetings > 1e-4 * theirs.sum(), meetings, np.nan)
        return SpotStrategy(
            player=seat,
            board=format_cards(board),
            pot=self._lines.pot(path[-1]),
            actions=self._lines.actions(path[-1]),
            holes=[format_cards(hole) for hole in HOLES[rows]],
            weights=ranges[seat, rows],
            meetings=meetings,
            probabilities=solver.policy(node, river).T[rows],
            values=values[node, rows] / met / self._lines.scale,
        )
