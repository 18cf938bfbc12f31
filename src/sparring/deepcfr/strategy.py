"""From a network's outputs to probabilities over the legal actions."""

import numpy as np

from sparring.arrays import Array, Floats


def match_regrets(advantages: Floats, legal: Array, scales: Floats) -> Floats:
    """In proportion to positive regret; where there is none, the best action or actions.

    Regrets stay in the units that they are learned in. Regret matching converges under any fixed
    weighting of the actions, and this one keeps the noise of the largest bets from being played.
    """
    shares = np.maximum(advantages, 0) * legal
    if (rows := np.flatnonzero(~shares.any(axis=1))).size:
        chips = np.where(legal[rows], advantages[rows] * scales[rows], -np.inf)
        shares[rows] = chips == chips.max(axis=1, keepdims=True)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)


def softmax(logits: Floats, legal: Array | bool = True) -> Floats:
    masked = np.where(legal, logits, np.float32(-np.inf))
    shares = np.exp(masked - masked.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)
