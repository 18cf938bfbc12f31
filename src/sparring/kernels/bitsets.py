"""A set of up to 128 numbers as one value in a kernel, with `&`, `|`, `~`, `<<`, `>>` and truth.

An array holds such a set as two contiguous int64.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, Protocol, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel
from sparring.kernels.lowering import broadcast, pointer

WIDE, WORD, BYTE = ir.IntType(128), ir.IntType(64), ir.IntType(8)
COMPARED, MARKED = 90, 96  # bytes


class Bits(Protocol):
    def __and__(self, other: "Bits") -> "Bits": ...

    def __or__(self, other: "Bits") -> "Bits": ...

    def __invert__(self) -> "Bits": ...

    def __lshift__(self, places: int) -> "Bits": ...

    def __rshift__(self, places: int) -> "Bits": ...


class _BitsType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Bits")


TYPE = _BitsType()
register_model(_BitsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, WIDE))


def stored(members: Iterable[int]) -> Array:
    """The set as an array holds it."""
    whole = sum(1 << member for member in {*map(int, members)})
    return np.frombuffer(whole.to_bytes(16, "little"), "<i8").copy()


def _define(function: Any, result: Any, others: tuple[Any, ...], build: Callable[..., Any]) -> None:
    def unary(a: Any) -> Any:
        return result if a == TYPE else None

    def binary(a: Any, b: Any) -> Any:
        return result if a == TYPE and isinstance(b, others) else None

    type_callable(function)(lambda _: binary if others else unary)
    lower_builtin(function, _BitsType, *others)(lambda _, builder, __, args: build(builder, *args))


def _places(builder: Any, number: Any) -> Any:
    return builder.zext(number, WIDE)


for _function in (operator.and_, operator.iand):
    _define(_function, TYPE, (_BitsType,), lambda builder, a, b: builder.and_(a, b))
for _function in (operator.or_, operator.ior):
    _define(_function, TYPE, (_BitsType,), lambda builder, a, b: builder.or_(a, b))
_define(operator.lshift, TYPE, (types.Integer,), lambda b, a, n: b.shl(a, _places(b, n)))
_define(operator.rshift, TYPE, (types.Integer,), lambda b, a, n: b.lshr(a, _places(b, n)))
_define(operator.invert, TYPE, (), lambda builder, a: builder.not_(a))
_define(bool, types.boolean, (), lambda builder, a: builder.icmp_unsigned("!=", a, WIDE(0)))


def _conversion(signature: Any, build: Callable[..., Any]) -> Any:
    def convert(_: Any, value: Any) -> Any:
        return signature, lambda _, builder, __, arguments: build(builder, arguments[0])

    return intrinsic(convert)


def _read(_: Any, pair: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(pointer(context, builder, pair, arguments[0], WORD(0), WIDE), align=8)

    return TYPE(pair), generate


def _write(_: Any, pair: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        place = pointer(context, builder, pair, arguments[0], WORD(0), WIDE)
        builder.store(arguments[1], place, align=8)
        return context.get_dummy_value()

    return types.void(pair, TYPE), generate


def _comparison(relation: str) -> Any:
    def compare(_: Any, array: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
            found = WIDE(0)
            # The two parts overlap, so that nothing past the last byte is read.
            for start, width in ((0, 64), (COMPARED - 32, 32)):
                vector = ir.VectorType(BYTE, width)
                place = pointer(context, builder, array, arguments[0], WORD(start), vector)
                wanted = broadcast(builder, builder.trunc(arguments[1], BYTE), width)
                flags = builder.icmp_signed(relation, builder.load(place, align=1), wanted)
                part = builder.zext(builder.bitcast(flags, ir.IntType(width)), WIDE)
                found = builder.or_(found, builder.shl(part, WIDE(start)))
            return found

        return TYPE(array, types.int64), generate

    return intrinsic(compare)


def _mark(_: Any, array: Any, bits: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = ir.VectorType(BYTE, 32)
        value = broadcast(builder, builder.trunc(arguments[2], BYTE), 32)
        for start in range(0, MARKED, 32):
            part = builder.trunc(builder.lshr(arguments[1], WIDE(start)), ir.IntType(32))
            flags = builder.bitcast(part, ir.VectorType(ir.IntType(1), 32))
            place = pointer(context, builder, array, arguments[0], WORD(start), vector)
            marked = builder.select(flags, value, builder.load(place, align=1))
            builder.store(marked, place, align=1)
        return context.get_dummy_value()

    return types.void(array, TYPE, types.int64), generate


from_word: Callable[[int], Bits] = _conversion(TYPE(types.int64), lambda b, a: b.zext(a, WIDE))

low_word: Callable[[Bits], int] = _conversion(types.int64(TYPE), lambda b, a: b.trunc(a, WORD))

count: Callable[[Bits], int] = _conversion(
    types.int64(TYPE), lambda b, a: b.trunc(b.ctpop(a), WORD)
)

lowest: Callable[[Bits], int] = _conversion(
    types.int64(TYPE), lambda b, a: b.trunc(b.cttz(a, ir.IntType(1)(1)), WORD)
)
"""The set must not be empty."""

without_lowest: Callable[[Bits], Bits] = _conversion(
    TYPE(TYPE), lambda b, a: b.and_(a, b.sub(a, WIDE(1)))
)

read = cast(Callable[[Array], Bits], intrinsic(_read))

write = cast(Callable[[Array, Bits], None], intrinsic(_write))

equal_to: Callable[[Array, int], Bits] = _comparison("==")
"""Which of the first `COMPARED` contiguous int8 are that number."""

above: Callable[[Array, int], Bits] = _comparison(">")

mark = cast(Callable[[Array, Bits, int], None], intrinsic(_mark))
"""Sets the members' bytes, of `MARKED` contiguous ones, to the number."""

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)


@kernel
def holds(pair: Array, member: int) -> bool:
    """Whether a set in an array has that member."""
    return bool(pair[member >> 6] >> (member & 63) & 1)
