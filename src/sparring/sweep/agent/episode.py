"""The agent loop, tokens in and tokens out. Sampled text is never encoded again."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sparring.llm.checkpoints.chat_template import ChatTemplate, Message
from sparring.llm.vllm.client import Generation
from sparring.sweep.agent.parsers import Call
from sparring.sweep.sample_format import AssistantEvent, Event, ToolEvent
from sparring.sweep.settings import Budgets

COMPLETED = "completed_no_tool_call"

Observe = Callable[[Call], Awaitable[str]]


@dataclass(frozen=True)
class TokenAgent:
    chat: ChatTemplate
    generate: Callable[[Sequence[int], int], Awaitable[Generation]]  # at most so many ids
    parse: Callable[[str], list[Call]]
    observe: Observe
    calls_per_turn: int


@dataclass
class Episode:
    """One through chat completions has counts of tokens, and no ids."""

    prompt_ids: list[int]
    budgets: Budgets
    opening: list[Message] = field(default_factory=list)
    response_ids: list[int] = field(default_factory=list)
    response_mask: list[int] = field(default_factory=list)  # 1 where the model sampled the id
    logprobs: list[float] = field(default_factory=list)  # 0 where it did not
    events: list[Event] = field(default_factory=list)
    assistant_turns: int = 0
    user_turns: int = 0
    prompt_tokens: int = field(init=False)
    response_tokens: int = 0
    assistant_tokens: int = 0
    text: str = ""  # the whole response without special tokens, once it has ended
    reason: str = ""
    seconds: float = 0

    def __post_init__(self) -> None:
        self.prompt_tokens = len(self.prompt_ids)

    def tokens_left(self) -> int:
        return self.budgets.response_tokens - self.response_tokens

    def max_tokens(self) -> int:
        """For the next generation."""
        return min(self.tokens_left(), self.budgets.assistant_tokens - self.assistant_tokens)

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
        self.response_tokens += len(ids)
        self.assistant_tokens += mask * len(ids)

    def add_turn(self, text: str, tokens: int) -> None:
        """The model's, whose tokens have been counted."""
        self.assistant_turns += 1
        event = AssistantEvent(
            type="assistant",
            time=_now(),
            assistant_turn=self.assistant_turns,
            content=text,
            response_start=self.response_tokens - tokens,
            response_end=self.response_tokens,
        )
        self.events.append(event)

    async def run_calls(self, calls: Sequence[Call], observe: Observe, most: int) -> list[str]:
        """Those of the last turn. Returns the observations."""
        turn = self.events[-1]
        dropped = calls[most:]
        if turn["type"] == "assistant" and dropped:
            turn["dropped_calls"] = [{"name": c.name, "arguments": c.arguments} for c in dropped]
        observations = []
        for call in calls[:most]:
            observations.append(await observe(call))
            self.events.append(_tool_event(self.assistant_turns, call, observations[-1]))
        return observations

    async def run(self, turn: Callable[[], Awaitable[str]]) -> None:
        """A `turn` returns why the episode ends there, or "" if it goes on."""
        began = time.monotonic()
        while not self.reason:
            self.reason = await turn()
        self.seconds = round(time.monotonic() - began, 3)


async def run_episode(episode: Episode, agent: TokenAgent) -> None:
    await episode.run(lambda: _turn(episode, agent))
    episode.text = agent.chat.text(episode.response_ids, special=False)


async def _turn(episode: Episode, agent: TokenAgent) -> str:
    reply = await agent.generate(episode.prompt_ids + episode.response_ids, episode.max_tokens())
    episode.append(reply.ids, 1, reply.logprobs)
    text = agent.chat.decode(reply.ids)
    episode.add_turn(text, len(reply.ids))
    if limit := episode.limit_reached():
        return limit
    if not (calls := agent.parse(text)):
        return COMPLETED
    observations = await episode.run_calls(calls, agent.observe, agent.calls_per_turn)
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
