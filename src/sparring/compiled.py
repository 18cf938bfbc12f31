"""The one way that this project compiles a function."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, and without bounds checks.

    A kernel cannot allocate, because reference counting is off: counting the arrays passed
    between small kernels costs more than their work. It may call only kernels of its own folder.
    """
    return _compile(function, forceinline=True)


def rare_kernel(function: Function) -> Function:
    """A kernel that is not inlined into its callers: slower to call, much quicker to compile."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel that may reorder sums and fuse multiplications, so that its loops use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, **options: object) -> Function:
    configured = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(configured, Path(function.__code__.co_filename).parent)
    try:
        compiled = numba.njit(
            cache=True,
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            _nrt=False,
            **options,
        )(function)
    finally:
        numba.config.CACHE_DIR = configured
    if find_template := getattr(compiled, "get_call_template", None):
        compiled.get_call_template = lambda kinds, named: find_template(_widened(kinds), named)
    return cast(Function, compiled)


def _widened(kinds: Sequence[object]) -> tuple[object, ...]:
    """Left alone, Numba compiles a kernel again for each width of integer and each constant that
    other kernels pass it, which triples the wait on a first run."""
    return tuple(numba.int64 if isinstance(kind, numba.types.Integer) else kind for kind in kinds)


@functools.cache
def _cache_folder(configured: str, sources: Path) -> str:
    # Numba notices a change only in a kernel's own file, and would go on running the old code
    # of what it calls. So the folder's name depends on every neighbour that holds a kernel.
    texts = [path.read_bytes() for path in sorted(sources.glob("*.py"))]
    digest = hashlib.sha256(b"".join(text for text in texts if b"sparring.compiled" in text))
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    return str(Path(configured or Path(home, "sparring")) / digest.hexdigest()[:16])
