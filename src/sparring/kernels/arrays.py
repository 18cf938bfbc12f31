"""Names for NumPy types, and ragged rows packed end to end in one array."""

import math
import mmap
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sparring.errors import InputError

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = Mapping[str, Array]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]
Actions: TypeAlias = NDArray[np.uint16]
Columns = TypeVar("Columns", bound=tuple[Array, ...])

CACHE_LINE = 64


def concatenate(parts: Sequence[Columns]) -> Columns:
    """Named tuples of arrays, joined field by field."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def row_major(arrays: Arrays) -> dict[str, Array]:
    """safetensors writes an array's memory as it lies, whatever its strides are."""
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def prefixed(prefix: str, arrays: Arrays) -> dict[str, Array]:
    return {prefix + name: array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> dict[str, Array]:
    """Those whose names begin with it, named by the rest."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """They begin on a cache line, and take no memory until they are written."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def untouched_zeros(size: int, dtype: DTypeLike) -> Array:
    """In small pages. NumPy asks for huge ones, which a few scattered writes would all bring in."""
    pages = mmap.mmap(-1, size * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    return np.frombuffer(pages, dtype)


def aligned(table: Array) -> Array:
    """A copy that begins on a cache line."""
    copy = aligned_zeros(table.shape, table.dtype)
    copy[:] = table
    return copy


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


def row_sums(values: Array, counts: Array) -> Array:
    """Each row's sum; no row may be empty."""
    return np.add.reduceat(values, offsets(counts)[:-1])


def row_argmax(values: Array, counts: Array) -> NDArray[np.intp]:
    """Where in `values` each row's first largest element is; no row may be empty."""
    starts = offsets(counts)[:-1]
    tops = np.flatnonzero(values == np.repeat(np.maximum.reduceat(values, starts), counts))
    first: NDArray[np.intp] = tops[np.searchsorted(tops, starts)]
    return first


def pick(probs: Array, draws: Array) -> NDArray[np.intp]:
    """A column for each row of probabilities, given a number in [0, 1) for each."""
    sums = probs.cumsum(axis=1, dtype=np.float64)
    columns: NDArray[np.intp] = (sums > draws[:, None] * sums[:, -1:]).argmax(axis=1)
    return columns


def column(arrays: Arrays, name: str, dtype: type[np.generic], *shape: int | None) -> Array:
    """An array from outside, checked for its type and shape; None stands for any length."""
    array = arrays.get(name)
    if array is None:
        raise InputError(f"the array '{name}' is missing")
    fits = array.ndim == len(shape) and all(
        size in (None, actual) for size, actual in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise InputError(f"the array '{name}' has the wrong type or shape")
    return array
