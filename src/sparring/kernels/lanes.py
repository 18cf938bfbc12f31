"""Eight floats, or more, as one value in a kernel, with `+`, `-`, `*` and `/`.

Numba vectorises only long loops, and many inner ones are short. Arrays here are
two-dimensional, contiguous float32, and their indices are never checked. `loader` and `store` also
take int16, whose lanes have `+` and `-`, and float16, which Numba lacks: view it as `HALVES`. Its
lanes are float32, and are rounded when they are stored.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sparring.kernels.arrays import Array
from sparring.kernels.lowering import INDEX, broadcast, pointer

LANES = 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)
HALVES, LARGEST_HALF = np.uint16, 65504.0
FUSED = ("contract",)


class Lanes(Protocol):
    def __add__(self, other: "Lanes") -> "Lanes": ...

    def __sub__(self, other: "Lanes") -> "Lanes": ...

    def __mul__(self, other: "Lanes") -> "Lanes": ...

    def __truediv__(self, other: "Lanes") -> "Lanes": ...


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int, element: Any = types.float32) -> None:
        super().__init__(f"Lanes{width}x{element}")
        self.is_float = element == types.float32
        self.vector = ir.VectorType(ir.FloatType() if self.is_float else ir.IntType(16), width)


TYPE = _LanesType(LANES)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _define_operator(function: Any, instruction: str) -> None:
    def generate(_: Any, builder: Any, signature: Any, operands: Any) -> Any:
        if signature.return_type.is_float:
            return getattr(builder, f"f{instruction}")(*operands, flags=FUSED)
        return getattr(builder, instruction)(*operands)

    type_callable(function)(
        lambda _: lambda a, b: a if a == b and isinstance(a, _LanesType) else None
    )
    lower_builtin(function, _LanesType, _LanesType)(generate)


for _name, _instruction in {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _pointer(context: Any, builder: Any, kind: Any, place: Any, vector: Any = VECTOR) -> Any:
    array, row, column = place
    shape = context.make_array(kind)(context, builder, array).shape
    offset = builder.add(builder.mul(row, builder.extract_value(shape, 1)), column)
    return pointer(context, builder, kind, array, offset, vector)


def _in_memory(array: Any, lanes: _LanesType) -> Any:
    if array.dtype == types.uint16:
        return ir.VectorType(ir.HalfType(), lanes.vector.count)
    return lanes.vector


def _widened(builder: Any, stored: Any, lanes: _LanesType) -> Any:
    return stored if stored.type == lanes.vector else builder.fpext(stored, lanes.vector)


def _narrowed(builder: Any, value: Any, stored: Any) -> Any:
    """What is too large for a half becomes the largest one, and not infinity."""
    if value.type == stored:
        return value
    for relation, bound in (("<", LARGEST_HALF), (">", -LARGEST_HALF)):
        bounds = value.type([bound] * stored.count)
        value = builder.select(builder.fcmp_ordered(relation, value, bounds), value, bounds)
    return builder.fptrunc(value, stored)


def loader(width: int) -> Callable[[Array, int, int], Lanes]:
    """Makes the function that gives `array[row, column : column + width]`. A value that is wider
    than a register takes several."""

    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
            place = _pointer(context, builder, array, arguments, _in_memory(array, kind))
            return _widened(builder, builder.load(place, align=2), kind)

        kind = _LanesType(width, types.int16 if array.dtype == types.int16 else types.float32)
        return kind(array, types.int64, types.int64), generate

    return cast(Callable[[Array, int, int], Lanes], intrinsic(load))


def spreader(width: int) -> Callable[[float], Lanes]:
    """Makes the function that puts one number in every lane."""

    def spread(_: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
            return broadcast(builder, arguments[0], width)

        return kind(types.float32), generate

    kind = _LanesType(width)
    return cast(Callable[[float], Lanes], intrinsic(spread))


def _store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        stored = _in_memory(array, value)
        place = _pointer(context, builder, array, arguments[:3], stored)
        builder.store(_narrowed(builder, arguments[3], stored), place, align=2)
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64, value), generate


def _lane_sum(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            picks = (ir.VectorType(INDEX, half)([*range(n, n + half)]) for n in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.extract_element(vector, INDEX(0))

    return types.float32(value), generate


def _as_floats(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], kind.vector)

    kind = _LanesType(value.vector.count)
    return kind(value), generate


def _positive_bits(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        above = builder.icmp_signed(">", arguments[0], value.vector(None))
        return builder.bitcast(above, ir.IntType(64))

    return types.int64(value), generate


def _if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return then(a, b, then, otherwise), generate


def _transpose(
    _: Any, source: Any, rows: Any, column: Any, target: Any, new_rows: Any, new_column: Any
) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        def pointers(kind: Any, list_kind: Any, array: Any, listed: Any, start: Any) -> list[Any]:
            items = context.make_array(list_kind)(context, builder, listed).data
            numbers = (builder.load(builder.gep(items, [INDEX(lane)])) for lane in range(LANES))
            wide = (builder.sext(number, start.type) for number in numbers)
            return [_pointer(context, builder, kind, (array, row, start)) for row in wide]

        def mixed(low: Any, high: Any, step: int, shift: int) -> Any:
            # A shuffle numbers the lanes of `high` on from those of `low`.
            picks = [shift + (LANES + n - step if n & step else n) for n in range(LANES)]
            return builder.shuffle_vector(low, high, ir.VectorType(INDEX, LANES)(picks))

        vectors = [builder.load(p, align=4) for p in pointers(source, rows, *arguments[:3])]
        for step in (1, 2, 4):  # swap the corners of ever larger squares
            vectors = [
                mixed(vectors[n & ~step], vectors[n | step], step, n & step) for n in range(LANES)
            ]
        places = pointers(target, new_rows, *arguments[3:])
        for vector, place in zip(vectors, places, strict=True):
            builder.store(vector, place, align=4)
        return context.get_dummy_value()

    return types.void(source, rows, types.int64, target, new_rows, types.int64), generate


load, spread = loader(LANES), spreader(LANES)

store = cast(Callable[[Array, int, int, Lanes], None], intrinsic(_store))

lane_sum = cast(Callable[[Lanes], float], intrinsic(_lane_sum))

as_floats = cast(Callable[[Lanes], Lanes], intrinsic(_as_floats))

positive_bits = cast(Callable[[Lanes], int], intrinsic(_positive_bits))
"""A bit for each of 64 lanes of int16, which is set if it is above zero."""

if_above = cast(Callable[[Lanes, Lanes, Lanes, Lanes], Lanes], intrinsic(_if_above))
"""In each lane, the third where the first is above the second, and else the fourth."""

transpose = cast(Callable[[Array, Array, int, Array, Array, int], None], intrinsic(_transpose))
"""Copies a square of eight by eight, turned over. Each side is an array, a contiguous list of
integers that begins with its eight rows, and its first column."""
