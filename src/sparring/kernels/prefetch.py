"""A hint, in a kernel, that an array's element will soon be needed."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.kernels.arrays import Array

FLAG, BYTES = ir.IntType(32), ir.IntType(8).as_pointer()
READ, KEEP_NEAR, DATA = FLAG(0), FLAG(3), FLAG(1)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, arguments[1:]), BYTES)
        kind = ir.FunctionType(ir.VoidType(), [BYTES, FLAG, FLAG, FLAG])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, READ, KEEP_NEAR, DATA])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
"""The array must be contiguous."""
