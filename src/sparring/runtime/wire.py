"""Arrays and messages to and from their wire form, for gRPC and for the streams."""

import math
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
from google.protobuf.message import DecodeError, Message

from sparring.errors import InputError
from sparring.kernels.arrays import Array, Arrays
from sparring.v1 import array_pb2

DTYPES = {
    name: np.dtype(name)
    for name in ("int8", "uint8", "int16", "uint16", "int32", "float16", "float32")
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
MAX_DIMENSIONS = 8

Decoded = TypeVar("Decoded", bound=Message)


def decoded(kind: type[Decoded], data: bytes | None) -> Decoded | None:
    """None for nothing, and for what is not such a message."""
    try:
        return kind.FromString(data) if data else None
    except DecodeError:
        return None


def pack(arrays: Arrays, into: "RepeatedCompositeFieldContainer[array_pb2.Array]") -> None:
    for name, array in arrays.items():
        into.add(name=name, dtype=NAMES[array.dtype], shape=array.shape, data=array.tobytes())


def encoded_with(message: Message, field: int, arrays: Arrays) -> bytes:
    """The message's bytes, with the arrays added to its repeated field of that number.

    This copies their data once, where `pack` and protobuf's encoder copy it four times.
    """
    parts: list[bytes | memoryview] = [message.SerializeToString()]
    for name, array in arrays.items():
        about = array_pb2.Array(name=name, dtype=NAMES[array.dtype], shape=array.shape)
        head = about.SerializeToString() + _opening(about.DATA_FIELD_NUMBER, array.nbytes)
        parts += [_opening(field, len(head) + array.nbytes), head, np.ascontiguousarray(array).data]
    return b"".join(parts)


def _opening(field: int, length: int) -> bytes:
    """Of a length-delimited field numbered below 16: its tag, then the length as a varint."""
    signs = [field << 3 | 2]
    while length > 0x7F:
        signs.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*signs, length])


def unpack(messages: Iterable[array_pb2.Array]) -> dict[str, Array]:
    arrays = {}
    for message in messages:
        dtype, shape = DTYPES.get(message.dtype), tuple(message.shape)
        # Writable, because Numba would compile every kernel again for read-only arrays.
        data = bytearray(message.data)
        if dtype is None:
            raise InputError(f"an array's dtype is not one of {', '.join(DTYPES)}")
        if len(shape) > MAX_DIMENSIONS or math.prod(shape) * dtype.itemsize != len(data):
            raise InputError("an array's data does not match its shape")
        try:
            arrays[message.name] = np.ndarray(shape, dtype, data)
        except ValueError:
            raise InputError("an array's shape is too large") from None
    return arrays
