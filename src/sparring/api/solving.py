"""`solve`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sparring.api.arguments import (
    PathLike,
    SizesLike,
    lock_list,
    number,
    range_list,
    reported,
    scoped_sizes,
    size_list,
    text,
    whole_number,
)
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.solving import SolveJob, SolveOptions
from sparring.runtime.processes.interrupts import Interrupts
from sparring.runtime.progress import ProgressCallback

Checked = TypeVar("Checked")


class SolveInterrupt(KeyboardInterrupt):
    """Ctrl-C stopped `solve`. This has the `solution` so far."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(f"stopped; this exception's `solution` is {solution!r}")
        self.solution = solution


def solve(
    board: str | None = None,
    *,
    pot: float | None = None,
    stack: float | None = None,
    bets: SizesLike | Mapping[str, SizesLike] | None = None,
    raises: SizesLike | Mapping[str, SizesLike] | None = None,
    ranges: Sequence[str] | None = None,
    allin_threshold: float | None = None,
    rake: str | float | Sequence[float] | None = None,
    locks: Mapping[str, str] | Iterable[str] | None = None,
    target: float | None = None,
    threads: int | None = None,
    bits: int | None = None,
    load: PathLike | None = None,
    output: PathLike | None = None,
    on_progress: ProgressCallback | None = None,
) -> Solution:
    """Solve a hold'em flop, turn or river, until a best response wins under `target` of the pot.

    `bets` and `raises` are shares of the pot after calling, or those by street and player, as in
    {"flop": [0.33], "second river": [0.75, "e"]}. `ranges` are the first player's and the second's,
    as in "QQ+,AKs,T9s:0.5". `rake` is a share and a cap. `locks` map moves to a strategy, as in
    {"r1000": "call:QQ+; fold"}. `load` opens what `output` or `Solution.save` wrote.

    Ctrl-C saves to `output`, and raises a `KeyboardInterrupt` that has the `solution` so far.
    """
    spot = {
        "board": _given(text, "board", board),
        "pot": _given(number, "pot", pot),
        "stack": _given(number, "stack", stack),
        "bets": _given(scoped_sizes, "bets", bets),
        "raises": _given(scoped_sizes, "raises", raises),
        "ranges": range_list(ranges) or None,
        "allin_threshold": _given(number, "allin_threshold", allin_threshold),
        "rake": _given(size_list, "rake", rake),
        "locks": _given(lock_list, "locks", locks),
    }
    options = SolveOptions(
        target=_given(number, "target", target),
        threads=_given(_count, "threads", threads),
        bits=_given(_count, "bits", bits),
        load=_given(_path, "load", load),
        output=_given(_path, "output", output),
    )
    job = SolveJob(spot, options)
    with reported(f"solving: {job.plan}", on_progress) as report, Interrupts() as interrupts:
        solution = job.run(report, lambda: interrupts.seen)
    if interrupts.seen:
        raise SolveInterrupt(solution)
    return solution


def _given(check: Callable[[str, Any], Checked], name: str, value: object) -> Checked | None:
    return None if value is None else check(name, value)


def _count(name: str, value: object) -> int:
    return whole_number(name, value, 1)


def _path(name: str, value: object) -> Path:
    return Path(text(name, value))
