"""Two loops as LLVM's vector instructions, for kernels to call. Numba would not vectorise them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

from sparring.kernels.arrays import Array

COLUMNS, LANES = 32, 64
FUSED = ("contract",)


def _pointers(context: Any, builder: Any, kinds: Any, arrays: Any) -> list[Any]:
    pairs = zip(kinds, arrays, strict=False)
    return [context.make_array(kind)(context, builder, array).data for kind, array in pairs]


def _add_weighted_rows(_: Any, matrix: Any, rows: Any, weights: Any, total: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, *lists, out = _pointers(context, builder, signature.args[:4], arguments)
        vector, index = ir.VectorType(ir.FloatType(), COLUMNS), ir.IntType(32)
        table, out = (builder.bitcast(pointer, vector.as_pointer()) for pointer in (table, out))
        running = cgutils.alloca_once_value(builder, builder.load(out, align=4))
        with cgutils.for_range(builder, arguments[4]) as loop:
            row, weight = (builder.load(builder.gep(items, [loop.index])) for items in lists)
            factor = builder.sitofp(weight, vector.element)
            first = builder.insert_element(vector(None), factor, index(0))
            spread = builder.shuffle_vector(first, first, ir.VectorType(index, COLUMNS)(None))
            values = builder.load(builder.gep(table, [row]), align=4)
            term = builder.fmul(spread, values, flags=FUSED)
            builder.store(builder.fadd(builder.load(running), term, flags=FUSED), running)
        builder.store(builder.load(running), out, align=4)
        return context.get_dummy_value()

    return types.void(matrix, rows, weights, total, types.int64), generate


def _positive_bits(_: Any, values: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (first,) = _pointers(context, builder, signature.args[:1], arguments)
        vector = ir.VectorType(ir.IntType(16), LANES)
        place = builder.bitcast(builder.gep(first, [arguments[1]]), vector.as_pointer())
        above = builder.icmp_signed(">", builder.load(place, align=2), vector(None))
        return builder.bitcast(above, ir.IntType(LANES))

    return types.int64(values, types.int64), generate


add_weighted_rows = cast(
    Callable[[Array, Array, Array, Array, int], None], intrinsic(_add_weighted_rows)
)
"""`total += weights[i] * matrix[rows[i]]`, for each i below the count. The matrix and the total are
contiguous float32 of `COLUMNS`, and the rows and the weights are signed integers."""

positive_bits = cast(Callable[[Array, int], int], intrinsic(_positive_bits))
"""A bit for each of `LANES` contiguous int16 from the start, which is set if it is above zero."""

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)
