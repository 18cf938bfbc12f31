"""Solves a spot to a target, or opens its solution. Every way of asking for one comes here."""

import contextlib
import dataclasses
import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.holdem.solver.convergence import Convergence
from sparring.holdem.solver.plan import Plan, first_that_fits, plan_for, size_text, usual_iterations
from sparring.holdem.solver.size_notation import changed_sizes
from sparring.holdem.solver.solution import Solution, earlier_solution
from sparring.holdem.solver.solution_file import Figures, Record, SolutionFile
from sparring.holdem.solver.solver import Solver
from sparring.holdem.solver.spot import CheckedSpot, Spot
from sparring.kernels.processor import has_halves
from sparring.runtime.machine import cores
from sparring.runtime.progress import ProgressCallback
from sparring.storage.disk import check_writable
from sparring.storage.locks import sole_writer

USUAL_TARGET, LEAST_TARGET = 0.001, 1e-5  # float32 would not get much lower
MAX_THREADS = 256
OWN_SHARE, SERVER_SHARE = 0.9, 0.4  # of the memory that is left
SECONDS_BETWEEN_SAVES = 300
MOST_SHARE_SAVING = 0.05  # of the time
BITS = (32, 16)


@dataclasses.dataclass(frozen=True)
class SolveOptions:
    target: float | None = None  # of the pot
    threads: int | None = None
    bits: int | None = None  # by default 32, or 16 if only that fits
    load: Path | None = None
    output: Path | None = None
    memory_share: float = OWN_SHARE


class SolveJob:
    """Its constructor checks everything, and takes no memory for the tables.

    `given` are fields of a `Spot`, with None for those left out. They change a loaded spot, which
    is then solved from the start; their locks are added to its own.
    """

    def __init__(self, given: Mapping[str, Any], options: SolveOptions) -> None:
        _check(options)
        loaded = SolutionFile(options.load) if options.load else None
        stated = {name: value for name, value in given.items() if value is not None}
        if stated.get("allin_threshold") == math.inf:
            stated["allin_threshold"] = None
        self.spot = CheckedSpot(_changed(loaded.record.spot, stated) if loaded else _new(stated))
        self.target = options.target or (loaded.record.target if loaded else USUAL_TARGET)
        self.is_changed = loaded is not None and loaded.record.digest != self.spot.digest
        if loaded and self.is_changed and not stated:
            raise InputError(f"{loaded.path} is damaged: its tables are not those of its spot")
        self._start = None if self.is_changed else loaded
        is_only_opened = self._start is not None and options.target is None
        self.output = options.output
        self._is_saved = self._take_earlier_output()
        self.plan: Plan | None = None  # if there is anything to solve
        self._threads = options.threads or cores()
        is_converted = self._start and options.bits not in (None, self._start.record.bits)
        if is_converted or not (is_only_opened or self._is_reached()):
            if self._start and not self.output:
                self.output = self._start.path
            self.plan = self._planned(options)
        elif self._start:
            self._start.check()
        self._check_room()

    @property
    def iterations_done(self) -> int:
        return self._start.record.figures.iterations if self._start else 0

    def run(
        self, on_progress: ProgressCallback, should_stop: Callable[[], object] = lambda: False
    ) -> Solution:
        """If `should_stop` says so, it gives the solution so far, and saves that too."""
        if self.plan:
            with self._writing():
                return self._solve(self.plan, on_progress, should_stop)
        assert self._start
        bits = max(self._start.record.bits, min(_usable_bits()))
        solver = Solver(self.spot.game, bits=bits, threads=self._threads)
        self._start.read_trunk(solver)
        solution = Solution(self.spot, solver, self._start.record, self._start)
        if self.output and not self._is_saved:
            with self._writing():
                solution.save(self.output)
        return solution

    def _take_earlier_output(self) -> bool:
        """Goes on from what the output holds, unless the loaded file is further on."""
        earlier = earlier_solution(self.output, self.spot) if self.output else None
        if not earlier or earlier.record.figures.iterations < self.iterations_done:
            return False
        self._start = earlier
        return True

    def _is_reached(self) -> bool:
        goal = self.target * self.spot.spot.pot
        return self._start is not None and self._start.record.figures.exploitability <= goal

    def _planned(self, options: SolveOptions) -> Plan:
        game, done = self.spot.game, self.iterations_done
        left = max(usual_iterations(game, self.target) - done, done / 2)
        widths = [options.bits] if options.bits else _usable_bits()
        plans = [plan_for(game, left, bits, self._threads) for bits in widths]
        if self._start and not options.bits:
            plans = [plan for plan in plans if plan.bits <= self._start.record.bits] or plans
        return first_that_fits(plans, options.memory_share)

    def _check_room(self) -> None:
        if not (self.output and self.plan):
            return
        check_writable(self.output.parent)
        if (free := shutil.disk_usage(self.output.parent).free) < self.plan.table_bytes:
            raise InputError(
                f"{self.output} will take {size_text(self.plan.table_bytes)}, and its disk has "
                f"{size_text(free)} free"
            )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        busy = f"another solve is writing {self.output}; wait for it, or name another file"
        with sole_writer(self.output, busy) if self.output else contextlib.nullcontext():
            yield

    def _solve(
        self, plan: Plan, on_progress: ProgressCallback, should_stop: Callable[[], object]
    ) -> Solution:
        game, scale = self.spot.game, self.spot.lines.chips.scale
        solver = Solver(game, bits=plan.bits, threads=plan.threads)
        if self._start:
            solver.iterations = self.iterations_done
            self._start.read_all(solver)
        goal = self.target * self.spot.spot.pot
        convergence = Convergence(goal, solver.iterations, usual_iterations(game, self.target))
        solver.crew.on_step = lambda: on_progress(convergence.share(solver.iterations))
        next_save = time.monotonic() + SECONDS_BETWEEN_SAVES
        while True:
            solver.crew.on_step()
            solver.iterate()
            is_stopped = should_stop()
            is_save_due = self.output is not None and time.monotonic() >= next_save
            is_check_due = solver.iterations >= convergence.next_check
            if not (is_stopped or is_save_due or is_check_due):
                continue
            left = solver.exploitability() / scale
            if is_stopped or (is_check_due and convergence.is_done(solver.iterations, left)):
                solver.crew.on_step = lambda: None
                return self._kept(solver, left)
            if is_save_due:
                began = time.monotonic()
                self._kept(solver, left)
                took = time.monotonic() - began
                next_save = began + max(SECONDS_BETWEEN_SAVES, took / MOST_SHARE_SAVING)

    def _kept(self, solver: Solver, exploitability: float) -> Solution:
        first, second = (solver.winnings(seat) / self.spot.lines.chips.scale for seat in (0, 1))
        figures = Figures(first, second, exploitability, solver.iterations)
        record = Record(self.spot.spot, self.spot.digest, self.target, solver.bits, figures)
        solution = Solution(self.spot, solver, record)
        if self.output:
            solution.save(self.output)
        return solution


def _check(options: SolveOptions) -> None:
    if options.target is not None and not LEAST_TARGET <= options.target <= 1:
        raise InputError(
            f"target is a share of the pot, from {LEAST_TARGET:.5f} to 1, not {options.target:g}"
        )
    if options.threads is not None and not 1 <= options.threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {options.threads}")
    if options.bits not in (None, *BITS):
        raise InputError(f"bits must be 16 or 32, not {options.bits}")
    if options.bits not in (None, *_usable_bits()):
        raise InputError("this processor has no 16-bit floats (F16C); use 32 bits")


def _usable_bits() -> tuple[int, ...]:
    return BITS if has_halves() else BITS[:1]


def _new(stated: Mapping[str, Any]) -> Spot:
    if missing := [name for name in ("board", "pot", "stack") if name not in stated]:
        raise InputError(f"give the spot's {' and '.join(missing)}, or a solution to load")
    return Spot(**stated)


def _changed(spot: Spot, stated: Mapping[str, Any]) -> Spot:
    locks = dict.fromkeys([*spot.locks, *stated.get("locks", ())][::-1])  # the last of each
    changes = {**stated, "locks": [*locks][::-1]}
    for name in {"bets", "raises"} & stated.keys():
        changes[name] = changed_sizes(name, getattr(spot, name), stated[name])
    return dataclasses.replace(spot, **changes)
