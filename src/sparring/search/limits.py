"""How long a search may think."""

import math
from dataclasses import dataclass

DEFAULT_SIMULATIONS = 800


@dataclass(frozen=True)
class SearchLimits:
    simulations: float = math.inf
    seconds: float = math.inf
    on_the_clock: bool = False  # time that is not used is kept
