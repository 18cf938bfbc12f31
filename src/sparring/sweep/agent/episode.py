"""The agent loop, tokens in and tokens out. Sampled text is never encoded again."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sparring.llm.chat_template import ChatTemplate
from sparring.llm.client import Generation
from sparring.sweep.agent.parsers import Call
from sparring.sweep.sample_format import AssistantEvent, Event, ToolEvent
from sparring.sweep.settings import Budgets

COMPLETED = "completed_no_tool_call"


@dataclass(frozen=True)
class Agent:
    chat: ChatTemplate
    generate: Callable[[Sequence[int], int], Awaitable[Generation]]  # at most so many ids
    parse: Callable[[str], list[Call]]
    observe: Callable[[Call], Awaitable[str]]
    calls_per_turn: int


@dataclass
class Episode:
    prompt_ids: list[int]
    budgets: Budgets
    response_ids: list[int] = field(default_factory=list)
    response_mask: list[int] = field(default_factory=list)  # 1 where the model sampled the id
    logprobs: list[float] = field(default_factory=list)  # 0 where it did not
    events: list[Event] = field(default_factory=list)
    assistant_turns: int = 0
    user_turns: int = 0
    assistant_tokens: int = 0
    reason: str = ""
    seconds: float = 0

    def tokens_left(self) -> int:
        return self.budgets.response_tokens - len(self.response_ids)

    def limit_reached(self) -> str | None:
        limits = {
            "max_response_tokens": self.tokens_left() <= 0,
            "max_assistant_response_tokens": self.assistant_tokens >= self.budgets.assistant_tokens,
            "max_assistant_turns": self.assistant_turns >= self.budgets.assistant_turns,
            "max_user_turns": self.user_turns >= self.budgets.user_turns,
        }
        return next((name for name, reached in limits.items() if reached), None)

    def append(self, ids: list[int], mask: int, logprobs: list[float] | None = None) -> None:
        self.response_ids += ids
        self.response_mask += [mask] * len(ids)
        self.logprobs += logprobs or [0.0] * len(ids)
        self.assistant_tokens += mask * len(ids)


async def run_episode(episode: Episode, agent: Agent) -> None:
    began = time.monotonic()
    while not episode.reason:
        episode.reason = await _turn(episode, agent)
    episode.seconds = round(time.monotonic() - began, 3)


async def _turn(episode: Episode, agent: Agent) -> str:
    """Returns why the episode ends here, or "" if it goes on."""
    max_tokens = min(
        episode.tokens_left(), episode.budgets.assistant_tokens - episode.assistant_tokens
    )
    reply = await agent.generate(episode.prompt_ids + episode.response_ids, max_tokens)
    start, text = len(episode.response_ids), agent.chat.decode(reply.ids)
    episode.append(reply.ids, 1, reply.logprobs)
    episode.assistant_turns += 1
    event = AssistantEvent(
        type="assistant",
        time=_now(),
        assistant_turn=episode.assistant_turns,
        content=text,
        response_start=start,
        response_end=start + len(reply.ids),
    )
    episode.events.append(event)
    if limit := episode.limit_reached():
        return limit
    if not (calls := agent.parse(text)):
        return COMPLETED
    if dropped := calls[agent.calls_per_turn :]:
        event["dropped_calls"] = [
            {"name": call.name, "arguments": call.arguments} for call in dropped
        ]
    observations = []
    for call in calls[: agent.calls_per_turn]:
        observations.append(await agent.observe(call))
        episode.events.append(_tool_event(episode.assistant_turns, call, observations[-1]))
    ids = agent.chat.observation_ids(observations, reply.ids[-1])
    if len(ids) >= episode.tokens_left():
        return "max_response_tokens_after_tool"
    episode.append(ids, 0)
    episode.user_turns += 1
    return ""


def _tool_event(turn: int, call: Call, observation: str) -> ToolEvent:
    return ToolEvent(
        type="tool",
        time=_now(),
        assistant_turn=turn,
        tool=call.name,
        arguments=call.arguments,
        response={"role": "tool", "content": observation},
    )


def _now() -> str:
    return datetime.now(UTC).isoformat()
