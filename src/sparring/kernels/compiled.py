"""The one way that this project compiles a function."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import numba

from sparring.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, and without bounds checks.

    A kernel cannot allocate, because reference counting is off: counting the arrays passed
    between small kernels costs more than their work.
    """
    return _compile(function, forceinline=True)


def rare_kernel(function: Function) -> Function:
    """A kernel that is not inlined into its callers: slower to call, much quicker to compile."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel that may reorder sums and fuse multiplications, so that its loops use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, **options: object) -> Function:
    compiled = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    compiled._cache = KernelCache(function.__module__, function.__qualname__)
    if find_template := getattr(compiled, "get_call_template", None):
        compiled.get_call_template = lambda kinds, named: find_template(_widened(kinds), named)
    return cast(Function, compiled)


def _widened(kinds: Sequence[object]) -> tuple[object, ...]:
    """Left alone, Numba compiles a kernel again for each width of integer and each constant that
    other kernels pass it, which triples the wait on a first run."""
    return tuple(numba.int64 if isinstance(kind, numba.types.Integer) else kind for kind in kinds)
