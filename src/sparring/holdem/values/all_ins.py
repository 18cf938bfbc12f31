"""Answers an all-in before the flop from exact equities.

The answer is best against the range that would profit most by the all-in: it makes the most that
any kind of hole gains by it as small as can be (Moravčík et al., AAAI 2016).
"""

from typing import NamedTuple

import numpy as np

from sparring.holdem.cards.kinds import MEETINGS, preflop_edges
from sparring.kernels.arrays import Array, Floats

ITERATIONS = 1500
LEAST_REGRET = 1e-12


class AllIns(NamedTuple):
    """N of them. Amounts are in chips."""

    callers: Array  # [N, kinds], the reach of the seat that answers
    worths: Array  # [N, kinds], of each of the other's holes if it plays on instead
    forfeits: Array  # [N], what a fold gives up
    stake: int


def answers(all_ins: AllIns) -> Floats:
    """[N, kinds], the chances of a call. Both sides learn by regret matching plus."""
    callers = all_ins.callers / all_ins.callers.max(axis=1, keepdims=True)
    met = callers @ MEETINGS.T
    wins = all_ins.stake * MEETINGS * preflop_edges()
    forfeits = all_ins.forfeits[:, None].astype(np.float32)
    uncalled = (forfeits - all_ins.worths).astype(np.float32)
    shove_regrets, fold_regrets, call_regrets, mean = np.zeros((4, *callers.shape), np.float32)
    calls = np.zeros_like(mean)
    for iteration in range(ITERATIONS):
        called = callers * calls
        gains = uncalled + (called @ wins.T - forfeits * (called @ MEETINGS.T)) / met
        expected = np.vecdot(_matched(shove_regrets), gains)[:, None]
        shove_regrets = np.maximum(shove_regrets + gains - expected, 0)
        shoves = _matched(shove_regrets) / met
        over_folding = forfeits * (shoves @ MEETINGS) - shoves @ wins
        fold_regrets = np.maximum(fold_regrets - calls * over_folding, 0)
        call_regrets = np.maximum(call_regrets + (1 - calls) * over_folding, 0)
        calls = call_regrets / (call_regrets + fold_regrets + np.float32(LEAST_REGRET))
        mean += 3 / (iteration + 3) * (calls - mean)  # which weights them by the square
    return np.asarray(mean)


def _matched(regrets: Floats) -> Floats:
    weights = regrets + np.float32(LEAST_REGRET)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
