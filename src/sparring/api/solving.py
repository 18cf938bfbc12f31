"""`solve`."""

from collections.abc import Sequence

from sparring.api.arguments import SizesLike, number, range_list, reported, size_list, text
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
    spot = Spot(
        text("board", board),
        number("pot", pot),
        number("stack", stack),
        size_list("bets", bets),
        size_list("raises", raises),
        range_list(ranges),
        number("target", target),
    )
    solver = SpotSolver(spot)
    with reported("solving", on_progress) as report:
        return solver.solve(report)
