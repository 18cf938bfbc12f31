"""Regret matching over a network's advantages."""

import math

import numpy as np

from sparring.kernels.arrays import Array, Floats
from sparring.kernels.compiled import kernel


def match_regrets(advantages: Floats, legal: Array, scales: Floats) -> Floats:
    """In proportion to positive regret; where there is none, the best action or actions.

    Regrets stay in the units that they are learned in. Regret matching converges under any fixed
    weighting of the actions, and this one keeps the noise of the largest bets from being played.
    """
    probs = np.empty(legal.shape, np.float32)
    _match(advantages, legal, scales, probs)
    return probs


@kernel
def _match(advantages: Floats, legal: Array, scales: Floats, probs: Floats) -> None:
    for row in range(len(probs)):
        out, total, best = probs[row], 0.0, -math.inf
        for action, advantage in enumerate(advantages[row]):
            out[action] = max(advantage, 0) * legal[row, action]
            total += out[action]
            best = max(best, advantage * scales[row, action] if legal[row, action] else best)
        if total == 0:
            for action, advantage in enumerate(advantages[row]):
                out[action] = legal[row, action] and advantage * scales[row, action] == best
                total += out[action]
        for action in range(len(out)):
            out[action] /= total
