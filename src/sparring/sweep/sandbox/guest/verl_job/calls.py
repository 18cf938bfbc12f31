"""Loads a job's reward or tools, and calls them as verl does."""

import asyncio
import functools
import importlib
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import modules

Handler = Callable[[dict[str, Any]], object]

REWARD_ARGUMENTS = ("data_source", "solution_str", "ground_truth", "extra_info")
LOOP_STATE = (
    *("messages", "prompt_ids", "response_ids", "response_mask", "response_logprobs"),
    *("user_turns", "assistant_turns", "tool_calls", "tool_rewards", "turn_scores"),
)


def load(order: dict[str, Any]) -> tuple[Handler, object]:
    """The handler of requests, and what the sweep needs to know of the code."""
    if order["role"] == "reward":
        return _load_reward(order), None
    tools = Tools(order)
    return tools.handle, tools.schemas


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for each lane, which lasts, since a client may be bound to it."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _finished(result: Any) -> Any:
    if inspect.isawaitable(result):
        return _loop_of(os.getpid()).run_until_complete(result)
    return result


def _load_reward(order: dict[str, Any]) -> Handler:
    file, name = order.get("file"), order["name"]
    module = modules.from_file(file) if file else importlib.import_module(order["module"])
    reward = getattr(module, name, None)
    if not callable(reward):
        raise TypeError(f"it has no function {name}; name another, as in FILE.py:NAME")
    try:
        inspect.signature(reward).bind(**(dict.fromkeys(REWARD_ARGUMENTS) | order["kwargs"]))
    except TypeError as error:
        names = ", ".join([*REWARD_ARGUMENTS, *order["kwargs"]])
        raise TypeError(f"{name} should take {names}: {error}") from None
    return lambda arguments: _finished(reward(**(arguments | order["kwargs"])))


class UnmatchedError(BaseException):
    """It passes through a tool's own handling of errors."""


@dataclass
class AgentData:
    """As much of verl's as a tool can be given."""

    request_id: str
    tools_kwargs: dict[str, Any]
    extra_fields: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name in LOOP_STATE:
            raise UnmatchedError(f"it reads agent_data.{name}, which a sweep does not give")
        raise AttributeError(name)


class Tools:
    def __init__(self, order: dict[str, Any]) -> None:
        self._classes = {tool.name: tool for tool in map(_tool_of_class, order["classes"])}
        self._functions: dict[str, Any] = {}
        if order["file"]:
            from verl.tools.function_tool import FUNCTION_TOOL_REGISTRY

            before = set(FUNCTION_TOOL_REGISTRY)
            modules.from_file(order["file"])
            names = sorted(set(FUNCTION_TOOL_REGISTRY) - before)
            self._functions = {name: FUNCTION_TOOL_REGISTRY[name] for name in names}
        if shared := self._classes.keys() & self._functions.keys():
            raise ValueError(f"two tools are named {min(shared)}")
        self.schemas = {
            name: tool.tool_schema.model_dump(exclude_unset=True, exclude_none=True)
            for name, tool in (self._classes | self._functions).items()
        }
        self._episode = AgentData("", {})

    def handle(self, request: dict[str, Any]) -> object:
        if "trial" in request:
            return _finished(self._try(request["trial"], request["tools_kwargs"]))
        if request["episode"]["request_id"] != self._episode.request_id:
            self._episode = AgentData(**request["episode"])
        response, reward, _ = _finished(self._call(request["name"], request["arguments"]))
        return {
            "text": response.text or "",
            "has_media": bool(response.image or response.video),
            "reward": reward,
            "extra_fields": self._episode.extra_fields,
        }

    async def _call(self, name: str, arguments: object) -> Any:
        if name in self._functions:
            from verl.tools.function_tool import normalize_function_tool_return

            return normalize_function_tool_return(await self._functions[name].call(arguments))
        tool = self._classes[name]
        instance = await _created(tool, self._episode.tools_kwargs)
        try:
            return await tool.execute(instance, arguments, agent_data=self._episode)
        finally:
            await tool.release(instance)

    async def _try(self, name: str, tools_kwargs: dict[str, Any]) -> None:
        if tool := self._classes.get(name):
            await tool.release(await _created(tool, tools_kwargs))


async def _created(tool: Any, tools_kwargs: dict[str, Any]) -> Any:
    given = tools_kwargs.get(tool.name) or {}
    instance, _ = await tool.create(create_kwargs=given.get("create_kwargs", {}))
    return instance


def _tool_of_class(entry: dict[str, Any]) -> Any:
    from verl.tools.schemas import OpenAIFunctionToolSchema

    module, _, name = entry["class_name"].rpartition(".")
    given = entry.get("tool_schema")
    schema = OpenAIFunctionToolSchema.model_validate(given) if given else None
    kind = getattr(importlib.import_module(module), name)
    return kind(config=entry["config"], tool_schema=schema)
