"""Protobuf messages as plain JSON values."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message


def as_dict(message: Message) -> dict[str, Any]:
    """Unlike protobuf's own JSON, with the proto's field names and with every integer a number."""
    return {field.name: _plain(field, value) for field, value in message.ListFields()}


def _plain(field: FieldDescriptor, value: Any) -> Any:
    if isinstance(value, Message):
        return as_dict(value)
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, str | int | float):
        return value
    if hasattr(value, "items"):
        return dict(sorted(value.items()))
    return [_plain(field, item) for item in value]
