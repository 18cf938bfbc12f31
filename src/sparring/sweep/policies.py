"""How a model takes its turns in an episode: by token ids on vLLM, or by chat completions."""

import asyncio
import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from sparring.llm.chat.client import ChatClient, ChatReply
from sparring.llm.chat.model import ChatModel
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient, RejectedError
from sparring.llm.vllm.client import Generation, Replica
from sparring.sweep.agent.chat_episode import run_chat_episode
from sparring.sweep.agent.episode import Episode, Observe, TokenAgent, run_episode
from sparring.sweep.agent.parsers import PARSERS, Call
from sparring.sweep.plan import Plan
from sparring.sweep.tasks.source import Task

REFILL_SECONDS = 0.03
KEPT_PROMPTS = 256


class Policy(Protocol):
    async def episode(self, task: Task, observe: Observe, requests: asyncio.Semaphore) -> Episode:
        """It holds one of `requests` for each generation."""


class PromptBuilder:
    """The prompt of each task, for one checkpoint's template."""

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self.chat = plan.chat(checkpoint)
        self._source = plan.source
        self._max_tokens = plan.settings.budgets.prompt_tokens
        self._whole = functools.lru_cache(KEPT_PROMPTS)(self._rendered)

    def ids(self, task: Task) -> list[int]:
        ids = self._whole(task)
        return ids[-self._max_tokens :] if self._source.cuts_long_prompts else ids

    def problem(self, task: Task) -> str:
        if self._source.cuts_long_prompts or (count := len(self.ids(task))) <= self._max_tokens:
            return ""
        return f"prompt: {count:,} tokens, over the limit of {self._max_tokens:,}"

    def _rendered(self, task: Task) -> list[int]:
        opening = self._source.opening(task, self.chat)
        return self.chat.prompt_ids(opening.tokenized, opening.schemas)


class TokenPolicy:
    def __init__(self, plan: Plan, prompts: PromptBuilder, replicas: Sequence[Replica]) -> None:
        self._plan, self._prompts, self._replicas = plan, prompts, replicas
        self._load = Counter[int]()

    async def episode(self, task: Task, observe: Observe, requests: asyncio.Semaphore) -> Episode:
        # An episode stays on one replica, whose cache holds its prefix.
        chosen = min(range(len(self._replicas)), key=self._load.__getitem__)
        self._load[chosen] += 1
        try:
            return await self._on(self._replicas[chosen], task, observe, requests)
        finally:
            self._load[chosen] -= 1

    async def _on(
        self, replica: Replica, task: Task, observe: Observe, requests: asyncio.Semaphore
    ) -> Episode:
        settings, chat = self._plan.settings, self._prompts.chat
        prompt, budgets = self._prompts.ids(task), settings.budgets
        opening, context = self._plan.source.opening(task, chat), replica.served.context
        if context and context - len(prompt) < budgets.response_tokens:
            if context <= len(prompt):
                raise RejectedError(f"its prompt does not fit the server's {context:,} tokens")
            budgets = budgets.model_copy(update={"response_tokens": context - len(prompt)})
        fields = {
            "model": replica.served.name,
            **settings.sampling.model_dump(),
            "stop_token_ids": chat.stop_ids,
            **({"logprobs": 0} if settings.logprobs else {}),
        }

        async def generate(ids: Sequence[int], max_tokens: int) -> Generation:
            async with requests:
                reply = await replica.client.generate(ids, max_tokens, fields)
            # Replies come in bursts. The requests that wait go out before any reply is acted on.
            await asyncio.sleep(REFILL_SECONDS * requests.locked())
            return reply

        def parse(text: str) -> list[Call]:
            if opening.types is None:
                return []
            return PARSERS[settings.agent.parser](text, opening.types)

        agent = TokenAgent(chat, generate, parse, observe, settings.agent.calls_per_turn)
        episode = Episode(prompt, budgets, opening.messages)
        await run_episode(episode, agent)
        return episode


class ChatPolicy:
    """Services differ in the sampling fields that they accept, so only the spec's are sent."""

    def __init__(self, plan: Plan, http: HttpClient, model: ChatModel) -> None:
        self._plan, self._model, self._client = plan, model, ChatClient(http, model)
        self._own_limit = asyncio.Semaphore(model.concurrency)

    async def episode(self, task: Task, observe: Observe, requests: asyncio.Semaphore) -> Episode:
        settings, fields = self._plan.settings, self._model.fields
        opening = self._plan.source.opening(task, None)
        tools = {"tools": opening.schemas} if opening.schemas else {}
        key = "max_completion_tokens" if "max_completion_tokens" in fields else "max_tokens"

        async def complete(messages: Sequence[dict[str, Any]], max_tokens: int) -> ChatReply:
            limit = {key: min(max_tokens, int(str(fields.get(key, max_tokens))))}
            async with self._own_limit, requests:
                return await self._client.complete(messages, **tools, **limit)

        episode = Episode([], settings.budgets, opening.messages)
        await run_chat_episode(episode, complete, observe, settings.agent.calls_per_turn)
        return episode
