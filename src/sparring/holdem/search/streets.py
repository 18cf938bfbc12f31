"""The `search` option: the first street that a player solves. The river is 3."""

from collections.abc import Mapping
from typing import Any

from sparring.errors import InputError, quoted
from sparring.holdem.values.names import turns_learned

NO_SEARCH = 4
SEARCHES = {"none": NO_SEARCH, "river": 3, "turn": 2, "flop": 1}


def first_searched_street(name: str) -> int:
    if name.lower() not in SEARCHES:
        raise InputError(f"search must be none, river, turn or flop, not {quoted(name)}")
    return SEARCHES[name.lower()]


def usual_search(weights: Mapping[str, Any], without_values: str = "none") -> str:
    return "flop" if turns_learned(weights) else without_values


def best_search(weights: Mapping[str, Any]) -> int:
    """For the page and the bots."""
    return SEARCHES[usual_search(weights, "turn")]
