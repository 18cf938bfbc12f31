"""What the page shows at one place in a solved tree."""

from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import NAMES, format_cards
from sparring.holdem.cards.range_notation import class_name
from sparring.holdem.solver.lines import Lines, Place
from sparring.holdem.solver.solution import Solution
from sparring.holdem.solver.spot import CheckedSpot
from sparring.holdem.solver.strategy import Mean, SpotStrategy, listed


def place_view(solution: Solution, spot: CheckedSpot, moves: list[str]) -> dict[str, Any]:
    lines = spot.lines
    moves = _playable(lines, moves)
    path = lines.follow(moves)
    place = path[-1]
    view = {
        "value": solution.value,
        "second_value": solution.second_value if spot.spot.rake else None,
        "exploitability": solution.exploitability,
        "share": solution.exploitability / spot.spot.pot,
        "iterations": solution.iterations,
        "awaits": place.awaits(),
        "board": format_cards(lines.board(place)),
        "line": [_step(lines, *path[number : number + 2]) for number in range(len(moves))],
    }
    if place.awaits() == "card":
        cards = [NAMES[card] for card in lines.possible_cards(place)]
        return view | {"street": lines.street(place, later=1), "cards": cards}
    if place.awaits() == "nothing":
        return view
    strategy = solution.at(moves)
    return view | {
        "strategy": strategy.to_dict(),
        "labels": lines.labels(place),
        "is_rough": strategy.is_rough(),
        "hands": _hands(strategy),
        "all": _figures(strategy.mean()),
    }


def _playable(lines: Lines, moves: list[str]) -> list[str]:
    """Up to the first that this spot does not have, as in the address of an earlier spot."""
    for count in range(len(moves)):
        try:
            lines.follow(moves[: count + 1])
        except InputError:
            return moves[:count]
    return moves


def _step(lines: Lines, before: Place, after: Place) -> dict[str, str]:
    """A card has no label."""
    if before.awaits() == "card":
        return {"move": NAMES[after.dealt[-1]], "label": ""}
    choice = after.node - before.tree.children(before.node).start
    return {"move": lines.actions(before)[choice], "label": lines.labels(before)[choice]}


def _hands(strategy: SpotStrategy) -> list[dict[str, Any]]:
    """Each kind of hole, with its rows in the strategy."""
    names = np.array([*map(class_name, strategy.holes)])
    kinds = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}
    return [
        {"name": name, "rows": rows.tolist()} | _figures(strategy.mean(rows))
        for name, rows in kinds.items()
    ]


def _figures(mean: Mean) -> dict[str, Any]:
    return {name: listed(np.asarray(figure)) for name, figure in mean._asdict().items()}
