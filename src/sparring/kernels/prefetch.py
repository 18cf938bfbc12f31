"""A hint, in a kernel, that an array's element will soon be needed."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.kernels.arrays import Array
from sparring.kernels.lowering import pointer

FLAG, BYTE = ir.IntType(32), ir.IntType(8)
READ, KEEP_NEAR, DATA = FLAG(0), FLAG(3), FLAG(1)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        address = pointer(context, builder, array, arguments[0], arguments[1], BYTE)
        kind = ir.FunctionType(ir.VoidType(), [address.type, FLAG, FLAG, FLAG])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, READ, KEEP_NEAR, DATA])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
"""The array must be contiguous."""
