"""Reads an episode that training saved: its `trajectory.json`, or a line of verl's rollout dump."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.config.text_files import read_text
from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import Message
from sparring.sweep.samples import TRAJECTORY

LIMIT_MB = 256


@dataclass(frozen=True)
class Observation:
    """What followed one of the model's turns."""

    texts: list[str]  # of the tools
    tokens: int  # how many training appended
    ids: list[int] | None
    last_id: int | None  # of the turn


@dataclass(frozen=True)
class SavedTrajectory:
    task_id: str
    prompt: list[Message]  # empty in a rollout dump
    prompt_ids: list[int] | None
    prompt_text: str  # in a rollout dump: decoded, without special tokens
    observations: list[Observation]


def read_trajectory(path: Path) -> SavedTrajectory:
    path = path / TRAJECTORY if path.is_dir() else path
    text = read_text(path, limit_mb=LIMIT_MB).lstrip()
    try:
        record = json.JSONDecoder().raw_decode(text)[0]  # of a dump, the first line
        found = _parsed(record)
        if found.prompt or found.prompt_ids or found.prompt_text:
            return found
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError, IndexError, RecursionError):
        pass
    raise InputError(
        f"{path} is not a trajectory: it should have prompt_ids, messages with a role and content "
        "each, or the `input` of verl's rollout dump"
    )


def _parsed(record: dict[str, Any]) -> SavedTrajectory:
    messages = [
        {"role": str(message["role"]), "content": _text(message.get("content"))}
        for message in record.get("messages") or []
    ]
    prompt = list(itertools.takewhile(lambda message: message["role"] != "assistant", messages))
    rest = itertools.groupby(messages[len(prompt) :], lambda message: message["role"])
    groups = [[m["content"] for m in group] for role, group in rest if role == "tool"]
    response = _ids(record.get("response_ids"))
    observations = [
        Observation(
            texts,
            end - start,
            response[start:end] if response else None,
            response[start - 1] if response else None,
        )
        for texts, (start, end) in zip(groups, _gaps(record), strict=False)
    ]
    holders = (record, record.get("rollout") or {}, record.get("workspace") or {})
    task_id = next((str(holder["task_id"]) for holder in holders if holder.get("task_id")), "")
    ids, text = _ids(record.get("prompt_ids")), _text(record.get("input"))
    return SavedTrajectory(task_id, prompt, ids, text, observations)


def _gaps(record: dict[str, Any]) -> list[tuple[int, int]]:
    """Where the observations lie in the response."""
    if mask := record.get("response_mask"):
        edges = [n for n, (a, b) in enumerate(itertools.pairwise([1, *mask, 1])) if a != b]
        return list(zip(edges[::2], edges[1::2], strict=True))
    events = record.get("events") or []
    turns = [e for e in events if e.get("type") == "assistant" and "response_end" in e]
    return [
        (int(a["response_end"]), int(b["response_start"])) for a, b in itertools.pairwise(turns)
    ]


def _ids(value: Any) -> list[int] | None:
    if value and not all(type(token) is int and 0 <= token < 2**31 for token in value):
        raise ValueError
    return list(value) if value else None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")
