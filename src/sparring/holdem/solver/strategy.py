"""What a solution does at one decision, and what that is worth."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.holdem.cards.deck import HOLES, format_cards
from sparring.holdem.cards.range_notation import class_name
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.solver.lines import Lines, Place
from sparring.holdem.solver.showdowns import Showdowns, every_runout
from sparring.holdem.solver.solver import Solver
from sparring.kernels.arrays import Array
from sparring.storage.output_file import check_output
from sparring.storage.spreadsheets import write_csv

DIGITS = 6
ROUGH_LOSS = 0.01  # of the pot: a decision that loses more is pointed out
UNIT_DIGITS = 3  # of a value; float32 has no more
LEAST_MET = 1e-4  # of the opponent's reach: a value against less would be mostly rounding


class Mean(NamedTuple):
    """Over some holes, each as often as it is dealt and comes here."""

    weight: float  # their sum
    equity: float
    value: float
    probabilities: Array  # [A]
    action_values: Array  # [A]


@dataclasses.dataclass(frozen=True, eq=False)
class SpotStrategy:
    """What the player to act does with each of the H holes of its range.

    Equities and values are NaN where the opponent never comes here.
    """

    player: int  # 0 for the first to act
    board: str
    pot: float  # with the bets so far
    line_frequency: float  # how often the players make these moves, given the board
    actions: list[str]  # [A]; an amount is the player's total since the spot began
    holes: list[str]  # [H]
    weights: Array  # [H], the weight in its range, times how often it plays this way
    meetings: Array  # [H], the share of the opponent's range that is here, and fits its cards
    probabilities: Array  # [H, A]
    values: Array  # [H], in chips, as `Solution.value`
    action_values: Array  # [H, A], the same if it takes each action
    equities: Array  # [H], its share of the pot if the cards were run out now
    locked: Array  # [H], whether a lock gives its strategy here

    @property
    def frequencies(self) -> Array:
        """[A], how often the whole range takes each action."""
        return self.mean().probabilities

    @property
    def loss(self) -> float:
        """In chips: what the range would gain if each hole took its best action here. It can be
        large on a line that is too rare to add much to the exploitability."""
        best = dataclasses.replace(self, values=self.action_values.max(axis=1))
        return max(best.mean().value - self.mean().value, 0)

    def is_rough(self) -> bool:
        """Whether the decision is free, and still far from its best."""
        return bool(self.loss > ROUGH_LOSS * self.pot and not self.locked.any())

    def mean(self, rows: Array | slice = slice(None)) -> Mean:
        """Holes that never come here count evenly, if no other does."""
        weights = self.weights[rows] if self.weights[rows].any() else self.weights[rows] + 1
        deals = weights * self.meetings[rows] * ~np.isnan(self.values[rows])

        def over_deals(figures: Array) -> Any:
            if not deals.any():
                return figures[0] * np.nan
            return np.average(np.nan_to_num(figures[rows]), axis=0, weights=deals)

        chosen = self.probabilities[rows]
        return Mean(
            weight=float(self.weights[rows].sum()),
            equity=float(over_deals(self.equities)),
            value=float(over_deals(self.values)),
            probabilities=np.average(chosen, axis=0, weights=deals if deals.any() else weights),
            action_values=over_deals(self.action_values),
        )

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"frequencies": self.frequencies, "loss": np.array(self.loss)}
        return {
            name: listed(field) if isinstance(field, np.ndarray) else field
            for name, field in fields.items()
        }

    def table(self) -> list[list[object]]:
        """The headings, a row for each hole, and one for them all."""
        worths = (f"{action}_value" for action in self.actions)
        headings = ["hole", "hand", "weight", "equity", "value", *self.actions, *worths]
        columns = self.weights, self.equities, self.values, self.probabilities, self.action_values
        numbers = listed(np.vstack([np.column_stack(columns), np.hstack(self.mean())]))
        names = [*([hole, class_name(hole)] for hole in self.holes), ["all", "all"]]
        return [[*headings], *([*name, *row] for name, row in zip(names, numbers, strict=True))]

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        check_output(Path(path))
        write_csv(Path(path), self.table())


def listed(numbers: Array) -> Any:
    """As JSON has them."""
    if numbers.dtype == bool:
        return numbers.tolist()
    return np.where(np.isnan(numbers), np.array(None), numbers.round(DIGITS) + 0.0).tolist()


def strategy_at(solver: Solver, lines: Lines, path: Sequence[Place]) -> SpotStrategy:
    place, ranges = path[-1], solver.game.ranges
    seat, board = place.actor, lines.board(place)
    dealt = ranges * possible_holes(board)
    rows = np.flatnonzero(dealt[seat])[::-1]
    reach = _reach(solver, path) * possible_holes(board)
    theirs = reach[1 - seat] / ranges[1 - seat].sum()
    meetings = np.maximum(facing(theirs)[rows], 0)
    met = np.where(meetings > LEAST_MET * theirs.sum(), meetings, np.nan)
    children = place.tree.children(place.node)
    nodes = [place.node, *range(children.start, children.stop)]
    units = solver.values(seat, nodes, place.dealt)[:, rows] / met
    values = units.round(UNIT_DIGITS) / lines.chips.scale
    showdowns = Showdowns(board, every_runout(board), [rows.copy(), np.flatnonzero(theirs)])
    return SpotStrategy(
        player=seat,
        board=format_cards(board),
        pot=lines.pot(place),
        line_frequency=float(reach[0] @ facing(reach[1]) / (dealt[0] @ facing(dealt[1]))),
        actions=lines.actions(place),
        holes=[format_cards(hole) for hole in HOLES[rows]],
        weights=reach[seat, rows],
        meetings=meetings,
        probabilities=solver.policy(place.node, place.dealt).T[rows],
        values=values[0],
        action_values=values[1:].T,
        equities=np.clip((1 + showdowns.edges(theirs)[rows] / met) / 2, 0, 1),
        locked=_locked(solver, place)[rows],
    )


def _reach(solver: Solver, path: Sequence[Place]) -> Array:
    """[seat, holes]."""
    reach = solver.game.ranges.copy()
    for before, after in itertools.pairwise(path):
        if before.awaits() == "action":
            choice = after.node - before.tree.children(before.node).start
            reach[before.actor] *= solver.policy(before.node, before.dealt)[choice]
    return reach


def _locked(solver: Solver, place: Place) -> Array:
    for lock in solver.game.locks:
        if (lock.dealt, lock.node) == (place.dealt, place.node):
            return np.asarray(lock.chances.any(axis=0))
    return np.zeros(len(HOLES), bool)
