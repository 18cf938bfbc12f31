"""`sparring solve`."""

import json
from collections.abc import Sequence

import numpy as np

from sparring.holdem.cards.range_notation import class_name
from sparring.holdem.solver.solution import SpotStrategy
from sparring.holdem.solver.spot import LEAST_WHOLE_POT, ORDINALS, Spot, SpotSolver
from sparring.kernels.arrays import Array
from sparring.reports.figures import aligned
from sparring.runtime.progress_bar import progress_bar, tell

OTHER_PLAY = 0.2  # of its decisions that a hole makes otherwise than its kind, to get its own row


def run_solve(spot: Spot, moves: Sequence[str], as_json: bool) -> None:
    solver = SpotSolver(spot)
    solver.lines.to_decision(moves)
    with progress_bar("solving") as report:
        solution = solver.solve(report)
    share = solution.exploitability / spot.pot
    if share > spot.target:
        tell(f"the target was not reached in {solution.iterations:,} iterations, the limit")
    if as_json:
        print(json.dumps(solution.to_dict(moves)))
        return
    strategy = solution.at(moves)
    after = f" after {', '.join(moves)}" if moves else ""
    began = strategy.weights.sum() / solver.holes[strategy.player]
    print(
        *aligned(_rows(strategy)),
        f"\nThe {ORDINALS[strategy.player]} player acts on {strategy.board}{after}, with "
        f"{strategy.pot:,} in the pot. {began:.1%} of its range plays this way.",
        "Holes are counted by weight, and hands with next to none are left out. "
        "Worth is in chips, less half the starting pot.",
        f"The ranges began with {solver.holes[0]:,.1f} and {solver.holes[1]:,.1f} holes.",
        f"value {solution.value:+,.2f} chips to the first player; exploitability "
        f"{solution.exploitability:,.2f} chips, {share:.3%} of the pot "
        f"({solution.iterations:,} iterations)",
        sep="\n",
    )


def _rows(strategy: SpotStrategy) -> list[list[str]]:
    """One for each kind of hole that comes here, from the weakest up, and one for them all."""
    names = _row_names(strategy)
    kinds = [_summary(name, strategy, names == name) for name in dict.fromkeys(names.tolist())]
    shown = [kind for kind in kinds if kind[2] >= 0.001 * strategy.weights.sum()]
    shown.sort(key=lambda kind: np.nan_to_num(kind[1]))
    decimals = 1 if strategy.pot >= LEAST_WHOLE_POT else 2
    rows = [
        [name, f"{holes:.2f}", "" if np.isnan(worth) else f"{worth:+,.{decimals}f}"]
        + [f"{prob:.1%}" for prob in probs]
        for name, worth, holes, probs in (*shown, _summary("all", strategy, names != ""))
    ]
    heading = ["hand", "holes", "worth", *strategy.actions]
    return [heading, *rows, heading] if len(rows) > 20 else [heading, *rows]


def _row_names(strategy: SpotStrategy) -> Array:
    """For each hole: its kind, or the hole itself if its suits make it play otherwise."""
    names = np.array([*map(class_name, strategy.holes)], object)
    for kind in set(names):
        rows = np.flatnonzero(names == kind)
        probs, weights = strategy.probabilities[rows], strategy.weights[rows]
        alike = np.abs(probs[:, None] - probs).sum(axis=2) / 2 <= OTHER_PLAY
        apart = ~alike[np.argmax(alike @ weights)] & (weights > 0.001 * weights.sum())
        if apart.any():
            names[rows] = f"other {kind}"
            own = rows if (~apart).sum() == 1 else rows[apart]
            names[own] = [strategy.holes[row] for row in own]
    return names


def _summary(name: str, strategy: SpotStrategy, rows: Array) -> tuple[str, float, float, Array]:
    weights, values = strategy.weights[rows] + 1e-12, strategy.values[rows]
    known = ~np.isnan(values)
    deals = weights * strategy.meetings[rows]  # a hole that blocks the opponent is dealt less
    worth = np.average(values[known], weights=deals[known]) if known.any() else np.nan
    probs = np.average(strategy.probabilities[rows], axis=0, weights=weights)
    return name, float(worth), float(weights.sum()), probs
