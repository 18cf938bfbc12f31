"""Calls of a kernel that skip Numba's look at the arguments' types."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def with_fixed_types(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Every call must have the types of the first, by position. For named tuples of many arrays,
    working them out again can take longer than the kernel does."""
    dispatcher: Any = kernel
    entry: Any = None

    def call(*arguments: Arguments.args, **_: Arguments.kwargs) -> Result:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        result: Result = entry(*arguments)
        return result

    return call
