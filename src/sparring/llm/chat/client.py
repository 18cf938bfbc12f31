"""Models behind `/v1/chat/completions`, as vLLM, SGLang, Ollama and hosted services offer it."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparring.errors import AccessError, UnavailableError, quoted
from sparring.llm.chat.model import ChatModel
from sparring.llm.http import HttpClient, NotServedError, RefusedKeyError, RejectedError
from sparring.llm.json_files import encoded

FIRST_CONTACT_RETRIES = 2
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, if the model wrote that


@dataclass(frozen=True)
class ChatReply:
    content: str
    reasoning: str  # if the server keeps it apart
    tool_calls: Sequence[ToolCall]
    finish_reason: str
    prompt_tokens: int | None  # if the server says
    completion_tokens: int | None
    seconds: float
    message: Mapping[str, Any]  # as it came


class ChatClient:
    def __init__(self, http: HttpClient, model: ChatModel, *, renames_limit: bool = False) -> None:
        self.renames_limit = renames_limit  # once the model has refused the old name
        self._http = http
        self._model = model

    async def check_reachable(self) -> None:
        """Servers differ in what they list, so any answer will do but a refusal of the key."""
        try:
            await self._call("models", None, min(FIRST_CONTACT_RETRIES, self._model.retries), 30)
        except (UnavailableError, RejectedError) as error:
            if self._http.failed_connections[f"{self._model.url}/models"] and isinstance(
                error, UnavailableError
            ):
                raise

    async def complete(self, messages: Sequence[Mapping[str, Any]], **more: Any) -> ChatReply:
        model, began = self._model, time.monotonic()
        request = {"model": model.id, "messages": messages, **model.fields, **more}
        try:
            reply = await self._ask(request)
        except NotServedError as error:
            raise RejectedError(f"{error}{await self._listing()}") from None
        try:
            return _read(reply, round(time.monotonic() - began, 3))
        except (KeyError, IndexError, TypeError, AttributeError):
            raise RejectedError(f"{model.url} did not answer with a chat completion") from None

    async def _ask(self, request: Mapping[str, Any]) -> Any:
        """Some models refuse the limit's old name, and some servers ignore its new one."""
        if not self.renames_limit:
            try:
                return await self._post(request)
            except RejectedError as error:
                if OLD_LIMIT not in request or NEW_LIMIT not in str(error):
                    raise
        renamed = {NEW_LIMIT if key == OLD_LIMIT else key: value for key, value in request.items()}
        reply = await self._post(renamed)
        self.renames_limit = True
        return reply

    async def _post(self, request: Mapping[str, Any]) -> Any:
        model = self._model
        return await self._call("chat/completions", encoded(request), model.retries, model.timeout)

    async def _listing(self) -> str:
        try:
            names = [
                str(entry["id"]) for entry in (await self._call("models", None, 0, 30))["data"]
            ]
        except (RejectedError, UnavailableError, KeyError, TypeError):
            return ""
        return f"; it lists {quoted(', '.join(names), 300)}"

    async def _call(self, route: str, body: bytes | None, retries: int, seconds: float) -> Any:
        url, variable = f"{self._model.url}/{route}", self._model.key_variable
        key = os.environ.get(variable, "").strip()
        if not key.isprintable():
            raise AccessError(f"{variable} holds a line break or a control character")
        try:
            return await self._http.call(url, body, key=key, retries=retries, seconds=seconds)
        except RefusedKeyError as error:
            raise AccessError(f"{error}; put its key in the variable {variable}") from None


def _read(reply: Any, seconds: float) -> ChatReply:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    if (reason := str(choice.get("finish_reason") or "")) in ("abort", "error"):
        raise RejectedError(f"the server ended a generation with {reason}")
    message = choice["message"]
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    calls = [
        ToolCall(
            str(call.get("id") or f"call_{n}"), str(call["function"]["name"]), _arguments(call)
        )
        for n, call in enumerate(message.get("tool_calls") or [])
    ]
    reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    return ChatReply(
        str(content), str(reasoning), calls, reason, prompt, completion, seconds, message
    )


def _count(usage: Any, key: str) -> int | None:
    count = usage.get(key)
    return count if type(count) is int else None


def _arguments(call: Any) -> str:
    given = call["function"].get("arguments") or "{}"
    return given if isinstance(given, str) else encoded(given).decode().strip()
