"""The agent loop of a reference row: messages and native tool calls, with no tokenizer here."""

import itertools
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from sparring.llm.chat.client import ChatReply, ToolCall
from sparring.sweep.agent.episode import COMPLETED, Episode, Observe
from sparring.sweep.agent.parsers import Call

Complete = Callable[[Sequence[dict[str, Any]], int], Awaitable[ChatReply]]  # at most so many tokens
NOT_RUN = "Error: this call was not run, as the turn had too many."


async def run_chat_episode(
    episode: Episode, complete: Complete, observe: Observe, most_calls: int
) -> None:
    """The budgets of tokens hold as far as the server reports its usage."""
    messages: list[dict[str, Any]] = list(episode.opening)

    async def turn() -> str:
        reply = await complete(messages, episode.max_tokens())
        _count(episode, reply)
        thinking = f"<think>\n{reply.reasoning}\n</think>\n\n" if reply.reasoning else ""
        episode.add_turn(thinking + reply.content, reply.completion_tokens or 0)
        if limit := episode.limit_reached():
            return limit
        if not reply.tool_calls:
            return "max_assistant_response_tokens" if reply.finish_reason == "length" else COMPLETED
        observations = await episode.run_calls(
            [*map(_parsed, reply.tool_calls)], observe, most_calls
        )
        messages.append(_sent_back(reply))
        # Servers refuse a conversation in which a call has no result.
        for call, text in itertools.zip_longest(reply.tool_calls, observations):
            result = NOT_RUN if text is None else text
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        episode.user_turns += 1
        return ""

    await episode.run(turn)
    said = (event["response"] if event["type"] == "tool" else event for event in episode.events)
    episode.text = "\n".join(message["content"] for message in said)


def _count(episode: Episode, reply: ChatReply) -> None:
    """A server may drop earlier reasoning from the context, and those tokens still count."""
    sampled, read = reply.completion_tokens or 0, reply.prompt_tokens or 0
    if not episode.assistant_turns:
        episode.prompt_tokens = read
    episode.assistant_tokens += sampled
    episode.response_tokens = max(episode.response_tokens, read - episode.prompt_tokens) + sampled


def _parsed(call: ToolCall) -> Call:
    try:
        return Call(call.name, json.loads(call.arguments))
    except (ValueError, RecursionError):
        return Call(call.name, call.arguments)


def _sent_back(reply: ChatReply) -> dict[str, Any]:
    """With every field that it came with: hosted models want their reasoning and its signatures."""
    pairs = zip(reply.message["tool_calls"], reply.tool_calls, strict=True)
    calls = [_well_formed(given, call) for given, call in pairs]
    return {**reply.message, "role": "assistant", "tool_calls": calls}


def _well_formed(given: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    """Servers refuse a conversation in which a call's arguments are not a JSON object."""
    arguments = call.arguments if isinstance(_parsed(call).arguments, dict) else "{}"
    function = given["function"] | {"name": call.name, "arguments": arguments}
    return given | {"id": call.id, "type": "function", "function": function}
