"""One episode's calls of a job's tools. Failures read as they do in verl's tool loop."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sparring.llm.http import RejectedError
from sparring.sweep.agent.parsers import Call
from sparring.sweep.sandbox.guest.file_tools import shortened
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.verl.rows import Row
from sparring.sweep.tasks.verl.worker import Ask, Reply, with_advice

NOT_THE_MODELS = ("ModuleNotFoundError", "ImportError", "UnsetVariableError", "UnmatchedError")


def _failure_of_ours(reply: Reply, call: Call, job_folder: Path) -> str:
    """One that training would not have had."""
    if reply["server_failure"]:
        return str(reply["server_failure"])
    if reply.get("killed"):
        return f"it {reply['lost']}"
    if "raised" not in reply or reply["in_evaluated_text"]:
        return ""
    is_tools_file = bool(reply["file"]) and Path(reply["file"]).name not in str(call.arguments)
    was_hidden = is_tools_file and os.path.lexists(job_folder / reply["file"])
    if was_hidden or reply["raised"].startswith(NOT_THE_MODELS):
        return with_advice(reply["raised"])
    return ""


class JobTools:
    def __init__(self, row: Row, names: Sequence[str], ask: Ask, settings: SweepSettings) -> None:
        self.notes: dict[str, Any] = {"turn_scores": [], "tool_rewards": []}
        self._names, self._ask = list(names), ask
        self._limit = settings.budgets.observation_characters
        self._side = settings.verl.truncate_side
        self._folder = Path(settings.verl.folder).expanduser()
        content = row.content()
        self._episode = {
            "request_id": uuid.uuid4().hex,
            "tools_kwargs": content["extra_info"].get("tools_kwargs") or {},
        }

    async def observe(self, call: Call) -> str:
        """Raises `RejectedError` if the episode cannot go on as it would have in training."""
        if call.name not in self._names:
            self.notes["tool_rewards"].append(0.0)
            return f"Unknown function '{call.name}'. Available tools: {self._names}"
        request = {"episode": self._episode, "name": call.name, "arguments": call.arguments}
        reply = await self._ask(request)
        if failure := _failure_of_ours(reply, call, self._folder):
            raise RejectedError(f"the tool {call.name}: {failure}")
        if "result" not in reply:
            self.notes["tool_rewards"].append(0.0)
            why = f"it {reply['lost']}" if "lost" in reply else reply["message"]
            return f"Error executing tool '{call.name}': {why}"
        result = reply["result"]
        if result["has_media"]:
            raise RejectedError(f"the tool {call.name} gave an image, and a sweep takes only text")
        if result["reward"] is not None:
            self.notes["tool_rewards"].append(result["reward"])
        self.notes.update(result["extra_fields"] | {"tool_rewards": self.notes["tool_rewards"]})
        return self._truncated(result["text"])

    def _truncated(self, text: str) -> str:
        if len(text) <= self._limit or self._side == "middle":
            return shortened(text, self._limit)
        if self._side == "left":
            return f"(truncated)...{text[-self._limit :]}"
        return f"{text[: self._limit]}...(truncated)"
