"""What a model's weights say of its values. It imports no kernel."""

from collections.abc import Mapping
from typing import Any

VALUES = "turn_values"
"""The start of the values' weights, and the model that hands them out."""

SPOTS = f"{VALUES}.spots"  # that they were fitted to. It is there once the blueprint is finished
ERROR = f"{VALUES}.error"  # on held-out boards, as a share of the pot

NO_VALUES = (
    "search=flop needs learned values, and this model has none; use search=turn, or run "
    "`sparring train holdem-search` until its status shows spots"
)


def has_values(weights: Mapping[str, Any]) -> bool:
    return SPOTS in weights and bool(weights[SPOTS][0])
