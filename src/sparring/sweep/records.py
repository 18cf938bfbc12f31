"""Builds the files of a sample from its episode."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from sparring.llm.checkpoints.chat_template import Message
from sparring.llm.json_files import encoded
from sparring.sweep import samples
from sparring.sweep.agent.episode import COMPLETED, Episode
from sparring.sweep.output import sample_name
from sparring.sweep.sample_format import (
    ConversationHistory,
    EpisodeSummary,
    Event,
    Fingerprint,
    Metadata,
    Origin,
    ToolEvent,
    Trajectory,
)
from sparring.sweep.tasks.source import Task


@dataclass(frozen=True, slots=True)
class SampleSpec:
    """A sample that a sweep should hold."""

    task: Task
    index: int  # of the task among all
    number: int
    parent: Path  # shared by a model's samples, as the next is, since there may be millions
    shared: Fingerprint  # all but the task's part

    @property
    def folder(self) -> Path:
        return self.parent / sample_name(self.task.id, self.number)

    @property
    def fingerprint(self) -> Fingerprint:
        return self.shared | {"task": self.task.digest}


def metadata_of(sample: SampleSpec, origin: Origin, setup_error: str = "") -> Metadata:
    metadata: Metadata = {
        "task_id": sample.task.id,
        "status": samples.SETUP_FAILED if setup_error else samples.READY,
        "setup_error": setup_error,
        "result_dir": str(sample.folder),
        "rollout_step": 1,
        "rollout_sample_index": sample.index,
        "rollout_n": sample.number,
        "tool_call_count": 0,
        "fingerprint": sample.fingerprint,
    }
    metadata = cast(Metadata, {**metadata, **origin})
    if not setup_error:
        del metadata["setup_error"]
    return metadata


def records_of(
    sample: SampleSpec,
    origin: Origin,
    episode: Episode,
    notes: dict[str, Any] | None,
    logprobs: bool,
) -> tuple[Metadata, dict[str, bytes]]:
    """The metadata, and the other files by name. `notes` are those of `EpisodeTools`."""
    calls = [event for event in episode.events if event["type"] == "tool"]
    summary: EpisodeSummary = {
        "termination_reason": episode.reason,
        "assistant_turns": episode.assistant_turns,
        "user_turns": episode.user_turns,
        "tool_call_count": len(calls),
        "prompt_tokens": episode.prompt_tokens,
        "response_tokens": episode.response_tokens,
        "assistant_tokens": episode.assistant_tokens,
        "response_budget": episode.budgets.response_tokens,
        "elapsed_seconds": episode.seconds,
    }
    metadata = metadata_of(sample, origin)
    metadata["tool_call_count"] = len(calls)
    messages = [*episode.opening, *map(_message, episode.events)]
    completed = episode.reason == COMPLETED
    history: ConversationHistory = {
        "task_id": sample.task.id,
        "status": "completed" if completed else "failed",
        "final_answer": messages[-1]["content"] if completed else None,
        **summary,
        "messages": messages,
        "events": episode.events,
    }
    trajectory: Trajectory = {
        "request_id": uuid.uuid4().hex,
        "summary": summary,
        "rollout": {
            "task_id": sample.task.id,
            "step": 1,
            "sample_index": sample.index,
            "rollout_n": sample.number,
        },
        "workspace": metadata,
        "messages": messages,
        "events": episode.events,
    }
    if episode.prompt_ids:
        trajectory["prompt_ids"] = episode.prompt_ids
        trajectory["response_ids"] = episode.response_ids
        trajectory["response_mask"] = episode.response_mask
    if episode.prompt_ids and logprobs:
        trajectory["response_logprobs"] = episode.logprobs
    if notes is not None:
        turns = episode.user_turns + episode.assistant_turns + 1  # verl counts the prompt as one
        extra_info = notes | {"num_turns": turns, "rollout_reward_scores": {}}
        trajectory["reward_input"] = {"solution_str": episode.text, "extra_info": extra_info}
    return {**metadata, "summary": summary}, {
        samples.HISTORY: encoded(history, indent=2),
        samples.TRAJECTORY: encoded(trajectory),
        samples.EVENTS: b"".join(map(_tool_event, calls)),
    }


def _message(event: Event) -> Message:
    if event["type"] == "tool":
        return {**event["response"], "name": event["tool"]}
    return {"role": "assistant", "content": event["content"]}


def _tool_event(event: ToolEvent) -> bytes:
    observation = event["response"]["content"]
    names = {"time": event["time"], "tool": event["tool"], "parameters": event["arguments"]}
    return encoded(names | {"observation": observation})
