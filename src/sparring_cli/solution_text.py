"""A solved decision as text."""

from collections.abc import Sequence

import numpy as np

from sparring.errors import quoted
from sparring.holdem.cards.range_notation import class_name
from sparring.holdem.solver.lines import ORDINALS
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.spot import LEAST_WHOLE_POT, CheckedSpot, Spot
from sparring.holdem.solver.strategy import Mean, SpotStrategy
from sparring.kernels.arrays import Array
from sparring.reports.figures import aligned

# A hole gets its own row if it makes this share of its decisions otherwise than its kind does,
# or if its equity differs by this much.
OTHER_PLAY, OTHER_EQUITY = 0.2, 0.05
LEAST_SHOWN = 0.01  # of the weight of the likeliest hole


def solution_lines(spot: CheckedSpot, solution: Solution, moves: Sequence[str]) -> list[str]:
    strategy, holes = solution.at(moves), spot.game.ranges.sum(axis=1)
    after = f" after {', '.join(moves)}" if moves else ""
    lines = [
        *aligned(_rows(strategy)),
        f"\nThe {ORDINALS[strategy.player]} player acts on {strategy.board}{after}, with "
        f"{strategy.pot:,} in the pot.",
        *_sizes(spot, moves),
        "Holes are counted by weight, and hands with next to none are left out. "
        "Worth is in chips, less half the starting pot.",
        f"The ranges began with {holes[0]:,.1f} and {holes[1]:,.1f} holes.",
        *_terms(spot.spot),
    ]
    if moves:
        came = strategy.weights.sum() / holes[strategy.player]
        lines.append(
            f"These moves are made in {strategy.line_frequency:.2%} of hands, and by {came:.1%} of "
            "this player's range."
        )
    if strategy.is_rough():
        lines.append(
            f"This decision is only roughly solved: the best actions are worth "
            f"{strategy.loss:,.2f} chips more. A lower --target refines it, slowly on a rare line."
        )
    if strategy.locked.any():
        lines.append(
            f"A lock holds {strategy.locked.sum()} of its {len(strategy.holes)} holes here."
        )
    second = f" and {solution.second_value:+,.2f} to the second" if spot.spot.rake else ""
    lines.append(
        f"value {solution.value:+,.2f} chips to the first player{second}; exploitability "
        f"{solution.exploitability:,.2f} chips, {solution.exploitability / spot.spot.pot:.3%} of "
        f"the pot ({solution.iterations:,} iterations)"
    )
    return lines


def _terms(spot: Spot) -> list[str]:
    """What a loaded solution would otherwise not show."""
    terms = (
        f"Stacks {spot.stack:,g}, bets {quoted(spot.bets, 200)}, raises {quoted(spot.raises, 200)}"
    )
    if spot.allin_threshold is not None:
        terms += f", all-in threshold {spot.allin_threshold:g}"
    if spot.rake:
        terms += f", rake {quoted(spot.rake)}"
    return [f"{terms}.", *(f"Lock: {quoted(lock, 100)}" for lock in spot.locks)]


def _sizes(spot: CheckedSpot, moves: Sequence[str]) -> list[str]:
    place = spot.lines.to_decision(moves)[-1]
    names, labels = spot.lines.actions(place), spot.lines.labels(place)
    shares = spot.lines.shares(place).items()
    sizes = [
        f"{names[number]}: {labels[number]}, {share:.0%} of the pot." for number, share in shares
    ]
    return [" ".join(sizes)] if sizes else []


def _rows(strategy: SpotStrategy) -> list[list[str]]:
    """One for each kind of hole that comes here, from the weakest up, and one for them all."""
    names = _row_names(strategy)
    kinds = [(name, strategy.mean(names == name)) for name in dict.fromkeys(names.tolist())]
    shown = [kind for kind in kinds if kind[1].weight >= LEAST_SHOWN * strategy.weights.max()]
    shown.sort(key=lambda kind: np.nan_to_num(kind[1].value))
    decimals = 1 if strategy.pot >= LEAST_WHOLE_POT else 2
    rows = [_row(name, mean, decimals) for name, mean in (*shown, ("all", strategy.mean()))]
    heading = ["hand", "holes", "equity", "worth", *strategy.actions]
    heading += [f"if {action}" for action in strategy.actions]
    return [heading, *rows, heading] if len(rows) > 20 else [heading, *rows]


def _row(name: str, mean: Mean, decimals: int) -> list[str]:
    def cell(figure: float, form: str) -> str:
        return "" if np.isnan(figure) else format(figure, form)

    chips = f"+z,.{decimals}f"
    row = [name, f"{mean.weight:.2f}", cell(mean.equity, ".1%"), cell(mean.value, chips)]
    row += [cell(probability, ".1%") for probability in mean.probabilities]
    return row + [cell(value, chips) for value in mean.action_values]


def _row_names(strategy: SpotStrategy) -> Array:
    """For each hole: its kind, and if suits matter, those of the holes that are like it."""
    names = np.array([*map(class_name, strategy.holes)], object)
    for kind in set(names):
        groups = _alike_groups(strategy, np.flatnonzero(names == kind))
        for rows in groups if len(groups) > 1 else ():
            holes = [strategy.holes[row] for row in rows]
            suits = " ".join(hole[1::2] for hole in holes)
            names[rows] = holes[0] if len(holes) == 1 else f"{kind} {suits}"
    return names


def _alike_groups(strategy: SpotStrategy, rows: Array) -> list[Array]:
    groups = []
    while len(rows):
        probs, equities = strategy.probabilities[rows], np.nan_to_num(strategy.equities[rows])
        alike = np.abs(probs[:, None] - probs).sum(axis=2) / 2 <= OTHER_PLAY
        alike &= np.abs(equities[:, None] - equities) <= OTHER_EQUITY
        largest = alike[np.argmax(alike @ strategy.weights[rows])]
        groups.append(rows[largest])
        rows = rows[~largest]
    return groups
