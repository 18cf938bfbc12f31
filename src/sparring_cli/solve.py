"""`sparring solve`."""

import itertools
import json
import math
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import format_cards
from sparring.holdem.rules.notation import parse_share
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.solution_file import SUFFIX
from sparring.holdem.solver.solving import SolveJob, SolveOptions
from sparring.runtime.processes.interrupts import Interrupts, die_of
from sparring.runtime.progress_bar import progress_bar, tell
from sparring_cli.solution_text import solution_lines

LEAST_KEPT = 10  # iterations: a solve that is stopped sooner was only tried, and its file is large


def share(typed: str) -> float:
    if math.isnan(found := parse_share(typed)):
        raise InputError(f"target is a share of the pot, as in 0.5% or 0.005, not {quoted(typed)}")
    return found


def threshold(typed: str) -> float:
    if math.isnan(found := math.inf if typed == "none" else parse_share(typed)):
        raise InputError(
            f"the all-in threshold is in pots, as in 1.5, or none; not {quoted(typed)}"
        )
    return found


def range_files(ranges: Sequence[str]) -> list[Path]:
    return [Path(typed[1:]).expanduser() for typed in ranges if typed.startswith("@")]


def range_text(typed: str) -> str:
    files = range_files([typed])
    return read_text(files[0], limit_mb=1) if files else typed


def run_solve(
    spot: Mapping[str, Any],
    options: SolveOptions,
    moves: Sequence[str],
    csv: Path | None,
    as_json: bool,
) -> None:
    job = SolveJob(spot, options)
    job.spot.lines.to_decision(moves)
    if csv:
        _check_csv(csv, options)
    if job.plan:
        tell(f"{_beginning(job)} to {100 * job.target:g}% of the pot takes {job.plan}")
    with Interrupts() as interrupts:
        with progress_bar("solving") as report:
            solution = job.run(report, lambda: interrupts.seen)
        if interrupts.seen:
            _keep(job, solution)
        elif job.plan and solution.exploitability > job.target * job.spot.spot.pot:
            way_out = "; 32 bits would get further" if job.plan.bits == 16 else ""
            tell(f"the target was not reached in {solution.iterations:,} iterations{way_out}")
    if csv:
        solution.at(moves).to_csv(csv)
    if as_json:
        print(json.dumps(solution.to_dict(moves)))
    else:
        print(*solution_lines(job.spot, solution, moves), sep="\n")
    if interrupts.seen:
        sys.stdout.flush()
        die_of(interrupts.seen)


def _check_csv(csv: Path, options: SolveOptions) -> None:
    solutions = [path.resolve() for path in (options.load, options.output) if path]
    if csv.resolve() in solutions:
        raise InputError(f"{csv} cannot be both the solution and the CSV; name another file")


def _beginning(job: SolveJob) -> str:
    if job.iterations_done:
        return f"going on from {job.iterations_done:,} iterations"
    return "the loaded spot is changed, and solving it anew" if job.is_changed else "solving"


def _keep(job: SolveJob, solution: Solution) -> None:
    path = job.output
    if not path:
        if solution.iterations < LEAST_KEPT:
            tell(f"stopped after only {solution.iterations} iterations, so nothing is saved")
            return
        path = _free_name(format_cards(job.spot.game.runouts.board))
        try:
            solution.save(path)
        except (InputError, OSError) as error:  # it can still be shown
            tell(f"stopped, and the solution so far cannot be saved: {error}")
            return
    command = f"sparring solve --load {shlex.quote(str(path))} --target {job.target:g}"
    tell(f"stopped; {path} keeps the solution so far. To go on: {command}")


def _free_name(stem: str) -> Path:
    stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in stems if not (path := Path(name + SUFFIX)).exists())
