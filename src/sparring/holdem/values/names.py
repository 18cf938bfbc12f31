"""What a model's weights say of its values. It imports no kernel."""

from collections.abc import Mapping
from typing import Any

VALUES = "values"  # the model that hands the weights out

# The two networks, and what the first street's solve publishes. Each begins its weights' names.
TURN_VALUES, FLOP_VALUES, PREFLOP = "turn_values", "flop_values", "preflop"

SPOTS = "spots"  # that a network was fitted to. It is there once the blueprint is finished
ERROR = "error"  # on held-out boards, as a share of the pot

NO_VALUES = (
    "search=flop needs learned values, and this model has none; use search=turn, or run "
    "`sparring train holdem-search` until its status shows spots"
)


def is_of_values(key: str) -> bool:
    return key.partition(".")[0] in (TURN_VALUES, FLOP_VALUES, PREFLOP)


def turns_learned(weights: Mapping[str, Any]) -> int:
    return int(weights.get(f"{TURN_VALUES}.{SPOTS}", [0])[0])


def turn_error(weights: Mapping[str, Any]) -> float | None:
    error = weights.get(f"{TURN_VALUES}.{ERROR}")
    return None if error is None else float(error[0])
