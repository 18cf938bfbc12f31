"""`solve`."""

import numbers
from collections.abc import Iterable, Sequence

from sparring.api.arguments import SizesLike, reported, size_list, text
from sparring.errors import InputError
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.spot import Spot, SpotSolver
from sparring.runtime.progress import ProgressCallback


def solve(
    board: str,
    *,
    pot: float,
    stack: float,
    bets: SizesLike = Spot.bets,
    raises: SizesLike = Spot.raises,
    ranges: Sequence[str] | None = None,
    target: float = Spot.target,
    on_progress: ProgressCallback | None = None,
) -> Solution:
    """Solve a hold'em turn or river, until a best response wins under `target` of the pot.

    `bets` and `raises` are shares of the pot after calling; all-in is always a choice. `ranges`
    are the first player's and the second's, as in "QQ+,AKs,T9s:0.5"; by default, every hole.
    """
    if isinstance(ranges, str) or not isinstance(ranges or (), Iterable):
        raise InputError(f'ranges must be two strings, as in ["QQ+", "any"], not {ranges!r:.60}')
    for name, number in (("pot", pot), ("stack", stack), ("target", target)):
        if not isinstance(number, numbers.Real) or isinstance(number, bool):
            raise InputError(f"{name} must be a number, not {number!r:.60}")
    spot = Spot(
        text("board", board),
        float(pot),
        float(stack),
        size_list("bets", bets),
        size_list("raises", raises),
        [text("each range", each) for each in ranges or ()],
        float(target),
    )
    solver = SpotSolver(spot)
    with reported("solving", on_progress) as report:
        return solver.solve(report)
