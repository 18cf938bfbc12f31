"""The one way that this project compiles a function."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, and without bounds checks.

    A kernel cannot allocate, because reference counting is off: counting the arrays passed
    between small kernels costs more than their work. It may call only kernels of its own folder.
    """
    return _compile(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A kernel that may reorder sums and fuse multiplications, so that its loops use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, *, fastmath: bool | set[str]) -> Function:
    configured = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(configured, Path(function.__code__.co_filename).parent)
    try:
        decorate = numba.njit(
            cache=True, nogil=True, fastmath=fastmath, error_model="numpy", _nrt=False
        )
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = configured


@functools.cache
def _cache_folder(configured: str, sources: Path) -> str:
    # Numba notices a change only in a kernel's own file, and would go on running the old code
    # of what it calls. So the folder's name depends on every neighbour that holds a kernel.
    texts = [path.read_bytes() for path in sorted(sources.glob("*.py"))]
    digest = hashlib.sha256(b"".join(text for text in texts if b"sparring.compiled" in text))
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    return str(Path(configured or Path(home, "sparring")) / digest.hexdigest()[:16])
