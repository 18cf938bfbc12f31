"""Names for NumPy types, and ragged rows packed end to end in one array."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = Mapping[str, Array]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]
Actions: TypeAlias = NDArray[np.uint16]


def offsets(counts: Array) -> NDArray[np.int64]:
    """Where each row begins, followed by where the last one ends."""
    result = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=result[1:])
    return result


def spans(starts: Array, counts: Array) -> NDArray[np.int64]:
    """The ranges [start, start + count), one after another."""
    packed = offsets(counts)
    indices: NDArray[np.int64] = np.repeat(starts - packed[:-1], counts) + np.arange(packed[-1])
    return indices
