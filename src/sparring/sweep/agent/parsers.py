"""Tool calls in a model's text. Where parsers differ, these do what verl's do in training."""

import ast
import contextlib
import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

ParameterTypes = Mapping[str, Mapping[str, str]]  # by tool, then by parameter
UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
MAX_DEPTH = 32


class Call(NamedTuple):
    name: str
    arguments: Any


def qwen3_coder(text: str, types: ParameterTypes) -> list[Call]:
    calls = []
    for block in _spans(text, "<tool_call>", "</tool_call>"):
        for name, body in _elements(block, "function"):
            kinds = types.get(name, {})
            arguments = {
                key: _typed(value.removeprefix("\n").removesuffix("\n"), kinds.get(key, "string"))
                for key, value in _elements(body, "parameter")
            }
            calls.append(Call(name, arguments))
    return calls


def hermes(text: str, types: ParameterTypes) -> list[Call]:
    calls = []
    closed = text[: text.rfind("</tool_call>") + 1].removesuffix("<")
    for block in _spans(closed, "<tool_call>", "</tool_call>"):
        with contextlib.suppress(KeyError, *UNREADABLE):
            call = _storable(json.loads(block))
            calls.append(Call(str(call["name"]), call["arguments"]))
    return calls


PARSERS: dict[str, Callable[[str, ParameterTypes], list[Call]]] = {
    "qwen3_coder": qwen3_coder,
    "hermes": hermes,
}


def _spans(text: str, opening: str, closing: str) -> Iterator[str]:
    """One that is never closed runs to the end, less a final newline."""
    start = 0
    while (start := text.find(opening, start)) >= 0:
        start += len(opening)
        if (end := text.find(closing, start)) < 0:
            yield text[start:].removesuffix("\n")
            return
        yield text[start:end]
        start = end + len(closing)


def _elements(text: str, tag: str) -> Iterator[tuple[str, str]]:
    parts = (span.partition(">") for span in _spans(text, f"<{tag}=", f"</{tag}>"))
    return ((name, content) for name, bracket, content in parts if bracket)


def _typed(text: str, kind: str) -> Any:
    """What does not read as its type stays text, but for a boolean, which is then false."""
    if text.lower() == "null":
        return None
    if kind == "boolean":
        return text.lower() == "true"
    readers: dict[str, list[Callable[[str], Any]]] = {
        "integer": [int],
        "number": [_number],
        "object": [json.loads, ast.literal_eval],
        "array": [ast.literal_eval],
    }
    for read in readers.get(kind, []):
        with contextlib.suppress(*UNREADABLE):
            return _storable(read(text))
    return text


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


def _storable(value: Any, depth: int = 0) -> Any:
    """The value, if JSON can hold it."""
    if depth > MAX_DEPTH or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError
    if isinstance(value, dict):
        return {str(key): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, depth + 1) for item in value]
    if value is not None and not isinstance(value, str | int | float):
        raise TypeError
    return value
