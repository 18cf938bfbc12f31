"""A solved spot, and the strategy after any betting in it."""

import dataclasses
import functools
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.holdem.solver.solution_file import Record, SolutionFile, write_solution
from sparring.holdem.solver.solver import Solver
from sparring.holdem.solver.spot import CheckedSpot
from sparring.holdem.solver.strategy import SpotStrategy, strategy_at
from sparring.storage.output_file import check_output


class Solution:
    """What `solve` returns. It keeps the whole tree, so `at` needs no more solving."""

    def __init__(
        self, spot: CheckedSpot, solver: Solver, record: Record, source: SolutionFile | None = None
    ) -> None:
        """`source` has whatever parts of the tables the solver has not read yet."""
        self.value = record.figures.value  # the first player's, less half the pot
        self.second_value = record.figures.second_value
        self.exploitability = record.figures.exploitability  # in chips
        self.iterations = record.figures.iterations
        self._spot, self._solver, self._record, self._source = spot, solver, record, source
        self._lock = threading.Lock()  # the solver has one set of work arrays

    def __repr__(self) -> str:
        figures = f"value {self.value:.2f}, exploitability {self.exploitability:.2f} chips"
        return f"<Solution of {self._spot.spot.board}: {figures}>"

    @functools.cached_property
    def strategy(self) -> SpotStrategy:
        return self.at(())

    def to_dict(self, moves: Iterable[str] = ()) -> dict[str, Any]:
        spot = self._record.spot
        typed = vars(spot) | {"ranges": [*spot.ranges], "locks": [*spot.locks]}
        found = {"spot": typed, "strategy": self.at(moves).to_dict()}
        return dataclasses.asdict(self._record.figures) | found

    def at(self, moves: Iterable[str]) -> SpotStrategy:
        """After actions such as "check" and "r1000", with each card where it is dealt."""
        path = self._spot.lines.to_decision(moves)
        with self._lock:
            if self._source and path[-1].dealt:
                branch = self._spot.game.runouts.find(path[-1].dealt).boards[1]
                self._source.read_branch(self._solver, branch)
            return strategy_at(self._solver, self._spot.lines, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """For `solve(load=path)`. It replaces only an earlier solution of this spot."""
        earlier = earlier_solution(Path(path), self._spot)
        if earlier and earlier.record.figures.iterations > self.iterations:
            raise InputError(f"{path} holds this spot, solved further; name another file")
        with self._lock:
            if self._source:
                self._source.read_all(self._solver)
            write_solution(Path(path), self._record, self._solver)


def earlier_solution(path: Path, spot: CheckedSpot) -> SolutionFile | None:
    """What a file that is to be written holds already. Anything else in it is refused."""
    if not path.exists():
        check_output(path)
        return None
    try:
        earlier = SolutionFile(path)
    except InputError as error:
        raise InputError(f"{error}; delete it, or name another file to write") from None
    if earlier.record.digest != spot.digest:
        raise InputError(f"{path} holds the solution of another spot; delete it, or name another")
    return earlier
