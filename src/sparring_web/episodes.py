"""One episode of a sweep as turns, with the tool calls that were written but never run."""

import json
from typing import Any, TypedDict

CALL_TAG = "<tool_call>"
ANSWERED = "completed_no_tool_call"


class ShownCall(TypedDict):
    tool: str | None
    arguments: dict[str, str]


class ShownTurn(ShownCall):
    role: str
    text: str
    dropped: list[ShownCall]
    not_run: str  # why its last call was not: "unreadable", "limit" or ""


def turns_of(history: dict[str, Any]) -> list[ShownTurn]:
    """Its messages, each tool's with the arguments of the call."""
    messages, events = (_objects(history.get(key)) for key in ("messages", "events"))
    by_role = {
        role: iter([event for event in events if event.get("type") == role])
        for role in ("assistant", "tool")
    }
    turns: list[ShownTurn] = []
    for message in messages:
        role = str(message.get("role"))
        event = next(by_role[role], {}) if role in by_role else {}
        dropped = [
            ShownCall(tool=_text(call.get("name")), arguments=_arguments(call))
            for call in _objects(event.get("dropped_calls"))
        ]
        text, call = (
            _text(message.get("content")),
            ShownCall(tool=event.get("tool"), arguments=_arguments(event)),
        )
        turns.append({**call, "role": role, "text": text, "dropped": dropped, "not_run": ""})
    # A last turn that holds a call was followed by no tool, and no event says so.
    last = turns[-1] if turns else None
    if last and last["role"] == "assistant" and CALL_TAG in last["text"]:
        unreadable = history.get("termination_reason") == ANSWERED
        last["not_run"] = "unreadable" if unreadable else "limit"
    return turns


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _arguments(call: dict[str, Any]) -> dict[str, str]:
    given = call.get("arguments")
    return {key: _text(value) for key, value in given.items()} if isinstance(given, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
