"""The weights of discounted CFR (Brown and Sandholm, AAAI 2019), scaled to suit 16-bit tables."""

from typing import NamedTuple

from sparring.holdem.solver.cfr import LEARN, Pass

ALPHA, NEGATIVE_DISCOUNT, GAMMA = 1.5, 0.5, 3
# Both are shares of the likeliest hole's reach at the root. Without the second, a hole that no
# longer takes some action would go on playing after it as it did in the first iterations, and
# that action would seem worth too little.
TREMBLE, LEAST_WEIGHT = 1e-6, 1e-2
LARGEST_SUM, REGRET_OF_A_STACK = 2.0**15, 2.0**12
GOLDEN_RATIO = 0.6180339887


class Scales(NamedTuple):
    reach: float  # of the opponent's likeliest hole at the root
    stack: float  # the most that can be won


def learning_pass(seat: int, iteration: int, scales: Scales) -> Pass:
    """The sums are a running mean. `iteration` counts from 0."""
    kept = (iteration / (iteration + 1)) ** (GAMMA + 1)
    positive = iteration**ALPHA / (iteration**ALPHA + 1)
    unit = _unit(iteration)
    rescale = unit / _unit(iteration - 1)
    return Pass(
        seat,
        LEARN,
        old_sums=rescale * kept,
        new_sums=unit * (1 - kept) * LARGEST_SUM / scales.reach,
        positive_regrets=rescale * positive,
        negative_regrets=rescale * NEGATIVE_DISCOUNT,
        new_regrets=unit * REGRET_OF_A_STACK / scales.stack,
        least_reach=TREMBLE * scales.reach,
        least_weight=LEAST_WEIGHT * scales.reach,
    )


def undiscounted(how: Pass) -> Pass:
    """For a second visit in one iteration."""
    return how._replace(old_sums=1.0, positive_regrets=1.0, negative_regrets=1.0)


def _unit(iteration: int) -> float:
    """A factor on both tables, which changes no strategy. In a fixed unit, rounding to 16 bits
    would drop every small update. In one that keeps changing, its errors cancel."""
    return float(2 ** -(iteration * GOLDEN_RATIO % 1))
