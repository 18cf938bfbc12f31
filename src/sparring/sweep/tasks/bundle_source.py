"""A bundle as a source of tasks: built workspaces, file tools and verifiers."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import ChatTemplate
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient
from sparring.llm.urls import check_url
from sparring.sweep import samples
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.agent.prompts import Prompts, read_prompts
from sparring.sweep.agent.tool_config import ToolConfig, read_tool_config
from sparring.sweep.agent.toolbox import Toolbox
from sparring.sweep.nodes import SweepNodes
from sparring.sweep.output import OutputFolder
from sparring.sweep.sample_format import Origin, Score
from sparring.sweep.sandbox.policy import ExecSpec, SandboxPolicy
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.scoring.scorer import Scorer
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.bundle import BundleTask
from sparring.sweep.tasks.source import EpisodeTools, Opening
from sparring.sweep.tasks.workspaces import Build, Workspaces, copy_workspace, unlock


class BundleSource:
    cuts_long_prompts = False

    def __init__(
        self, settings: SweepSettings, tasks: list[BundleTask], sandbox_policy: SandboxPolicy
    ) -> None:
        self.settings, self.tasks, self.sandbox_policy = settings, tasks, sandbox_policy
        self._prompts: dict[ChatTemplate | None, Prompts] = {}
        if settings.judge.url:
            check_url(settings.judge.url, "MOCK_API_BASE")
        sandbox_policy.check_hidden(task.folder for task in tasks)
        if settings.output:
            output = OutputFolder(settings.output).path
            if inside := [task for task in tasks if output.is_relative_to(task.folder)]:
                raise InputError(
                    f"{output} is inside the task {inside[0].id}; choose another --output"
                )

    @functools.cached_property
    def tools(self) -> ToolConfig:
        return read_tool_config(self.settings.agent.tool_config)

    def check(self) -> None:
        self.tool_terms()
        self.prompt_terms(hosted=False)
        for task in self.tasks:
            task.prompt()

    def tried_in_check(self) -> list[BundleTask]:
        return self.tasks

    def tool_terms(self) -> list[object]:
        return [self.tools.schemas, self.tools.defaults]

    def prompt_terms(self, *, hosted: bool) -> list[object]:
        prompts = self._hosted_prompts if hosted else self._own_prompts
        return [prompts.system, prompts.user]

    def template(self, checkpoint: Checkpoint) -> ChatTemplate:
        return ChatTemplate(checkpoint.path)

    def opening(self, task: BundleTask, chat: ChatTemplate | None) -> Opening:
        prompts, text = self._prompts_for(chat), task.prompt()
        tokenized = prompts.messages(chat.masked(text) if chat else text)
        return Opening(prompts.messages(text), tokenized, self.tools.schemas, self.tools.types)

    @contextlib.asynccontextmanager
    async def running(
        self, output: OutputFolder, http: HttpClient
    ) -> AsyncIterator["BundleRunner"]:
        sandbox, seconds = Sandbox(self.sandbox_policy), self.settings.agent.tool_timeout
        async with FileToolPool(sandbox, output.staging, seconds) as file_tools:
            yield BundleRunner(self, output, file_tools, http)

    @functools.cached_property
    def _own_prompts(self) -> Prompts:
        return read_prompts(self.settings.agent)

    @functools.cached_property
    def _hosted_prompts(self) -> Prompts:
        return read_prompts(self.settings.agent, native_calls=True)

    def _prompts_for(self, chat: ChatTemplate | None) -> Prompts:
        if chat is None:
            return self._hosted_prompts
        if chat not in self._prompts:
            own, schemas = self._own_prompts, self.tools.schemas
            self._prompts[chat] = own if chat.shows_tools(schemas) else own.with_tools(schemas)
        return self._prompts[chat]


class BundleRunner:
    def __init__(
        self, source: BundleSource, output: OutputFolder, file_tools: FileToolPool, http: HttpClient
    ) -> None:
        self.problems: dict[str, str] = {}
        self._source, self._file_tools = source, file_tools
        self._workspaces = Workspaces(output, file_tools.sandbox)
        self._scorer = Scorer(output, file_tools.sandbox, source.settings.judge, http)
        self._builds: dict[str, Build] = {}

    async def prepare(self, tasks: Sequence[BundleTask], nodes: SweepNodes | None = None) -> None:
        if nodes:
            self._builds = await self._workspaces.build_shared(tasks, nodes)
        else:
            self._builds = await self._workspaces.build_all(tasks)
        self.problems = {name: build.error for name, build in self._builds.items() if build.error}

    def origin(self, task: BundleTask, sample: Path) -> Origin:
        return {
            "workspace_after": str(sample / samples.WORKSPACE),
            "task_dir": str(task.folder),
            "verifier_path": str(task.verifier),
            "env_builder": self._builds[task.id].record,
        }

    @contextlib.asynccontextmanager
    async def tools(self, task: BundleTask, sample: Path) -> AsyncIterator[EpisodeTools]:
        settings, built = self._source.settings, self._builds[task.id].workspace
        spec = ExecSpec(sample / samples.WORKSPACE, sample.with_name("home"))
        await asyncio.to_thread(copy_workspace, built, spec.workspace)
        if settings.save_workspace_before:
            await asyncio.to_thread(copy_workspace, built, sample / samples.WORKSPACE_BEFORE)
        yield EpisodeTools(Toolbox(self._file_tools, spec, self._source.tools, settings).observe)
        unlock(spec.workspace)

    def score_digest(self, task: BundleTask) -> str:
        return self._scorer.verifier_digest(task)

    def may_wait(self, task: BundleTask) -> bool:
        return task.may_ask_judge

    async def score(self, task: BundleTask, sample: Path | None) -> Score:
        workspace = sample / samples.WORKSPACE if sample else self._builds[task.id].workspace
        return await self._scorer.score(task, workspace)
