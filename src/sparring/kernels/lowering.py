"""Pieces of LLVM code that the kernels' own instructions share."""

from typing import Any

from llvmlite import ir

INDEX = ir.IntType(32)


def pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, pointee: Any) -> Any:
    """To what lies so many elements into a contiguous array."""
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), pointee.as_pointer())


def broadcast(builder: Any, number: Any, width: int) -> Any:
    """A vector with that number in every lane."""
    first = builder.insert_element(ir.VectorType(number.type, width)(None), number, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, width)(None))
