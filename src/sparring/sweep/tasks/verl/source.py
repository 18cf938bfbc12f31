"""Joins a job's rows, reward and tools into a source of tasks."""

import asyncio
import contextlib
import functools
import json
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import ChatTemplate
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.digests import digest
from sparring.llm.http import HttpClient
from sparring.sweep import samples
from sparring.sweep.agent.parsers import Call
from sparring.sweep.agent.tool_config import parameter_types
from sparring.sweep.nodes import SweepNodes
from sparring.sweep.output import OutputFolder
from sparring.sweep.sample_format import Origin, Score
from sparring.sweep.sandbox.policy import SandboxPolicy
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.source import EpisodeTools, Opening
from sparring.sweep.tasks.verl.job_code import JobCode, reward_code, tool_code
from sparring.sweep.tasks.verl.relay import server_address
from sparring.sweep.tasks.verl.reward import Reward
from sparring.sweep.tasks.verl.rows import Row
from sparring.sweep.tasks.verl.template import VerlTemplate
from sparring.sweep.tasks.verl.tools import JobTools
from sparring.sweep.tasks.verl.worker import Worker, started_worker, with_advice

CHECKED_ROWS = 100  # of each source

Schema = dict[str, Any]


class VerlSource:
    def __init__(
        self, settings: SweepSettings, rows: list[Row], sandbox_policy: SandboxPolicy
    ) -> None:
        self.settings, self.tasks, self.sandbox_policy = settings, rows, sandbox_policy
        self.cuts_long_prompts = settings.verl.long_prompts == "cut"
        self._uses_tools = any(row.uses_tools for row in rows)
        _check_settings(settings)
        self.reward_code = reward_code(settings, sandbox_policy)

    @functools.cached_property
    def tool_code(self) -> JobCode:
        return tool_code(self.settings, self.sandbox_policy)

    def check(self) -> None:
        self.tool_terms()

    def tried_in_check(self) -> list[Row]:
        return _spread(self.tasks)

    def tool_terms(self) -> list[object]:
        return self._tool_terms

    def prompt_terms(self, *, hosted: bool) -> list[object]:
        verl = self.settings.verl
        return [sorted(verl.template_kwargs.items()), verl.long_prompts]

    def template(self, checkpoint: Checkpoint) -> ChatTemplate:
        arguments = self.settings.verl.template_kwargs
        return VerlTemplate(checkpoint, arguments, with_tools=self._uses_tools)

    def opening(self, task: Row, chat: ChatTemplate | None) -> Opening:
        """The messages are the job's own, so a control token in them is meant as one."""
        messages, schemas = task.content()["messages"], self.schemas_of(task)
        types = {name: parameter_types(schema) for name, schema in schemas.items()}
        return Opening(messages, messages, [*schemas.values()], types if task.uses_tools else None)

    def schemas_of(self, row: Row) -> dict[str, Schema]:
        if not row.uses_tools:
            return {}
        selection = row.content()["extra_info"].get("tool_selection") or self._schemas
        return {name: self._schemas[name] for name in selection if name in self._schemas}

    @contextlib.asynccontextmanager
    async def running(self, output: OutputFolder, http: HttpClient) -> AsyncIterator["VerlRunner"]:
        async with contextlib.AsyncExitStack() as stack:
            yield VerlRunner(self, output, stack)

    @functools.cached_property
    def _tool_terms(self) -> list[object]:
        if not self._uses_tools:
            return []
        return [self._schemas, self.tool_code.digest(), self.settings.verl.truncate_side]

    @functools.cached_property
    def _schemas(self) -> dict[str, Schema]:
        """By name. Only the tools can say them, so they are loaded, and each is made once."""

        async def load(folder: Path) -> dict[str, Schema]:
            sandbox = Sandbox(self.sandbox_policy)
            async with started_worker(self.tool_code, self.settings, sandbox, folder) as worker:
                await _try_tools(worker, _spread([row for row in self.tasks if row.uses_tools]))
                return dict(worker.loaded)

        with tempfile.TemporaryDirectory() as folder:
            return asyncio.run(load(Path(folder)))


def _spread(rows: list[Row]) -> list[Row]:
    by_source = defaultdict[str, list[Row]](list)
    for row in rows:
        by_source[row.category].append(row)
    spread = (own[:: math.ceil(len(own) / CHECKED_ROWS)] for own in by_source.values())
    return [row for own in spread for row in own]


async def _try_tools(worker: Worker, rows: list[Row]) -> None:
    """Creates and releases each, for the first row that has arguments for it, or else the first."""
    arguments = {row.id: row.content()["extra_info"].get("tools_kwargs") or {} for row in rows}
    for name in worker.loaded:
        task = next((task for task, given in arguments.items() if given.get(name)), rows[0].id)
        async with worker.session() as ask:
            reply = await ask({"trial": name, "tools_kwargs": arguments[task]})
        if failure := reply["server_failure"] or reply.get("lost") or reply.get("raised"):
            raise InputError(f"cannot create {name} for {task}: {with_advice(failure)}")


def _check_settings(settings: SweepSettings) -> None:
    verl = settings.verl
    for server in verl.servers:
        server_address(server)
    for name in verl.readable:
        if not Path(name).expanduser().exists():
            raise InputError(f"verl.readable: there is no {name}")
    if unset := [name for name in verl.variables if name not in os.environ]:
        raise InputError(f"verl.variables: {unset[0]} is not set")
    if settings.agent.system_prompt or settings.agent.user_prompt:
        raise InputError("rows bring their own prompts, so agent's prompt files are for bundles")


class VerlRunner:
    def __init__(
        self, source: VerlSource, output: OutputFolder, stack: contextlib.AsyncExitStack
    ) -> None:
        self.problems: dict[str, str] = {}
        self._source, self._settings = source, source.settings
        self._output, self._stack = output, stack
        self._sandbox = Sandbox(source.sandbox_policy)
        self._reward_digest = digest([source.reward_code.digest(), self._settings.verl.needs_acc])
        self._reward: Reward | None = None
        self._tool_worker: Worker | None = None
        self._starting_tools = asyncio.Lock()

    async def prepare(self, tasks: Sequence[Row], nodes: SweepNodes | None = None) -> None:
        if not self._settings.score:
            return
        code = self._source.reward_code
        worker = await self._started(code, "reward.log")
        self._reward = Reward(worker, code.what, needs_acc=self._settings.verl.needs_acc)
        await self._reward.check(tasks)

    def origin(self, task: Row, sample: Path) -> Origin:
        return {"data_file": str(task.file), "data_row": task.place}

    @contextlib.asynccontextmanager
    async def tools(self, task: Row, sample: Path) -> AsyncIterator[EpisodeTools]:
        if not task.uses_tools:
            yield EpisodeTools(_no_tools, {"turn_scores": [], "tool_rewards": []})
            return
        async with self._starting_tools:
            if not self._tool_worker:
                self._tool_worker = await self._started(self._source.tool_code, "tools.log")
        async with self._tool_worker.session() as ask:
            tools = JobTools(task, [*self._source.schemas_of(task)], ask, self._settings)
            yield EpisodeTools(tools.observe, tools.notes)

    def score_digest(self, task: Row) -> str:
        return digest([self._reward_digest, task.category, task.packed.decode()])

    def may_wait(self, task: Row) -> bool:
        return True

    async def score(self, task: Row, sample: Path | None) -> Score:
        assert self._reward
        if sample is None:
            return await self._reward.floor(task)
        trajectory = json.loads((sample / samples.TRAJECTORY).read_bytes())
        return await self._reward.score(task, trajectory["reward_input"])

    async def _started(self, code: JobCode, log: str) -> Worker:
        folder, file = self._output.new_staging(), self._output.logs / log
        worker = started_worker(code, self._settings, self._sandbox, folder, file)
        return await self._stack.enter_async_context(worker)


async def _no_tools(call: Call) -> str:
    return f"Unknown function '{call.name}'. Available tools: []"
