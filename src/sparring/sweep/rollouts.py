"""One checkpoint's episodes, many at once."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence

from sparring.errors import SparringError
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.client import Generation, Replica
from sparring.llm.http import RejectedError
from sparring.runtime.concurrency import POLL_SECONDS, gather_or_cancel
from sparring.sweep import samples
from sparring.sweep.agent.episode import Agent, Episode, run_episode
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.agent.parsers import PARSERS, Call
from sparring.sweep.agent.toolbox import Toolbox
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.records import SampleSpec, metadata_of, records_of
from sparring.sweep.sandbox.policy import ExecSpec
from sparring.sweep.workspaces import Build, copy_workspace, staging, unlock


class PromptBuilder:
    """The prompt of each task, for one checkpoint's template."""

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self.chat = plan.chat(checkpoint)
        self._schemas = schemas = plan.tools.schemas
        shown = self.chat.shows_tools(schemas)
        self.templates = plan.prompts if shown else plan.prompts.with_tools(schemas)
        self._max_tokens = plan.settings.budgets.prompt_tokens

    def ids(self, task: Task) -> list[int]:
        messages = self.templates.messages(self.chat.masked(task.prompt()))
        return self.chat.prompt_ids(messages, self._schemas)

    def problem(self, task: Task) -> str:
        if (count := len(self.ids(task))) <= self._max_tokens:
            return ""
        return f"prompt: {count:,} tokens, over the limit of {self._max_tokens:,}"


class Rollouts:
    """`workers` bounds the requests, not the episodes, so that a slow tool idles no server."""

    def __init__(
        self,
        plan: Plan,
        output: OutputFolder,
        file_tools: FileToolPool,
        builds: Mapping[str, Build],
    ) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._output = output
        self._file_tools = file_tools
        self._builds = builds
        self._requests = asyncio.Semaphore(plan.settings.workers)
        self._load = Counter[int]()

    async def run(
        self,
        pending: Sequence[SampleSpec],
        prompts: PromptBuilder,
        replicas: Sequence[Replica],
        done: Callable[[SampleSpec], None],
    ) -> None:
        """A rejected request loses its sample, and fails the checkpoint once the rest are done."""
        waiting, rejections, tail_reached = deque(pending), list[str](), asyncio.Event()
        workers = self._settings.workers
        open_episodes = 2 * workers + self._settings.batch_size

        async def run_episodes(for_tail: bool) -> None:
            # The last episodes start together, or the servers would idle through a thin tail.
            if for_tail:
                await tail_reached.wait()
            while waiting:
                sample = waiting.popleft()
                if len(waiting) <= workers:
                    tail_reached.set()
                try:
                    await self._sample(sample, prompts, replicas)
                    done(sample)
                except RejectedError as error:
                    rejections.append(f"{sample.folder.name}: {error}")

        await gather_or_cancel(
            run_episodes(number >= open_episodes)
            for number in range(min(open_episodes + workers, len(pending)))
        )
        if rejections:
            raise SparringError(
                f"{len(rejections)} of its episodes failed, the first {rejections[0]}"
            )

    async def until_cores_are_spare(self) -> None:
        """Waits until the request limit is reached or no episode is running."""
        while self._load.total() and not self._requests.locked():
            await asyncio.sleep(POLL_SECONDS)

    async def record_setup_failure(self, sample: SampleSpec, why: str) -> None:
        async with staging(self._output) as folder:
            (folder / "sample").mkdir()
            metadata = metadata_of(sample, self._builds[sample.task.id], why)
            await asyncio.to_thread(samples.publish, folder / "sample", sample.folder, metadata, {})

    async def _sample(
        self, sample: SampleSpec, prompts: PromptBuilder, replicas: Sequence[Replica]
    ) -> None:
        build = self._builds[sample.task.id]
        async with staging(self._output) as folder:
            staged = folder / "sample"
            spec = ExecSpec(staged / samples.WORKSPACE, folder / "home")
            copies = [spec.workspace, staged / samples.WORKSPACE_BEFORE]
            for copy in copies[: 1 + self._settings.save_workspace_before]:
                await asyncio.to_thread(copy_workspace, build.workspace, copy)
            # An episode stays on one replica, whose cache holds its prefix.
            chosen = min(range(len(replicas)), key=self._load.__getitem__)
            self._load[chosen] += 1
            try:
                episode = await self._episode(sample.task, prompts, replicas[chosen], spec)
            finally:
                self._load[chosen] -= 1
            unlock(spec.workspace)
            messages = prompts.templates.messages(sample.task.prompt())
            records = records_of(sample, build, messages, episode, self._settings.logprobs)
            await asyncio.to_thread(samples.publish, staged, sample.folder, *records)

    async def _episode(
        self, task: Task, prompts: PromptBuilder, replica: Replica, spec: ExecSpec
    ) -> Episode:
        settings, tools = self._settings, self._plan.tools
        prompt, budgets = prompts.ids(task), settings.budgets
        if (context := replica.served.context) and context - len(prompt) < budgets.response_tokens:
            if context <= len(prompt):
                raise RejectedError(f"its prompt does not fit the server's {context:,} tokens")
            budgets = budgets.model_copy(update={"response_tokens": context - len(prompt)})
        fields = {
            "model": replica.served.name,
            **settings.sampling.model_dump(),
            "stop_token_ids": [prompts.chat.turn_end],
            **({"logprobs": 0} if settings.logprobs else {}),
        }

        async def generate(ids: Sequence[int], max_tokens: int) -> Generation:
            async with self._requests:
                return await replica.client.generate(ids, max_tokens, fields)

        def parse(text: str) -> list[Call]:
            return PARSERS[settings.agent.parser](text, tools.types)

        observe = Toolbox(self._file_tools, spec, tools, settings).observe
        agent = Agent(prompts.chat, generate, parse, observe, settings.agent.calls_per_turn)
        await run_episode(episode := Episode(prompt, budgets), agent)
        return episode
