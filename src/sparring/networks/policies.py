"""What both algorithms ask of a policy over legal moves."""

import numpy as np

from sparring.kernels.arrays import Array

ILLEGAL_LOGIT = -1e9  # finite, so that 0 times it is 0
SUM_TOLERANCE = 0.01


def are_distributions(sums: Array) -> bool:
    """Given each target's sum, after its journey as float16."""
    return bool((np.abs(sums - 1) <= SUM_TOLERANCE).all())
