"""One checkpoint's episodes, many at once."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence

from sparring.errors import SparringError
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.client import Generation, Replica
from sparring.llm.concurrency import POLL_SECONDS, together
from sparring.llm.http import RejectedError
from sparring.sweep import samples
from sparring.sweep.agent.clerks import Clerks
from sparring.sweep.agent.episode import Agent, Episode, play
from sparring.sweep.agent.parsers import PARSERS, Call
from sparring.sweep.agent.toolbox import Toolbox
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.records import Slot, metadata_of, records_of
from sparring.sweep.sandbox.walls import Cell
from sparring.sweep.workspaces import Build, copy_workspace, staging, unlock


class Opening:
    """The prompt of each task, for one checkpoint's template."""

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self.chat = plan.chat(checkpoint)
        self._schemas = schemas = plan.tools.schemas
        shown = self.chat.shows_tools(schemas)
        self.prompts = plan.prompts if shown else plan.prompts.with_tools(schemas)
        self._most = plan.settings.budgets.prompt_tokens

    def ids(self, task: Task) -> list[int]:
        messages = self.prompts.messages(self.chat.masked(task.prompt()))
        return self.chat.prompt_ids(messages, self._schemas)

    def flaw(self, task: Task) -> str:
        count = len(self.ids(task))
        return f"prompt: {count:,} tokens, over the limit of {self._most:,}" * (count > self._most)


class Rollouts:
    """`workers` bounds the requests, not the episodes, so that a slow tool idles no server."""

    def __init__(
        self, plan: Plan, output: OutputFolder, clerks: Clerks, builds: Mapping[str, Build]
    ) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._output = output
        self._clerks = clerks
        self._builds = builds
        self._requests = asyncio.Semaphore(plan.settings.workers)
        self._load = Counter[int]()

    async def run(
        self,
        slots: Sequence[Slot],
        opening: Opening,
        replicas: Sequence[Replica],
        done: Callable[[Slot], None],
    ) -> None:
        """A request that is refused costs its sample, and fails the checkpoint at the end."""
        waiting, refusals, last_call = deque(slots), list[str](), asyncio.Event()
        workers, lanes = (
            self._settings.workers,
            2 * self._settings.workers + self._settings.batch_size,
        )

        async def lane(late: bool) -> None:
            # The last episodes start together, or the servers would idle through a thin tail.
            if late:
                await last_call.wait()
            while waiting:
                slot = waiting.popleft()
                if len(waiting) <= workers:
                    last_call.set()
                try:
                    await self._sample(slot, opening, replicas)
                    done(slot)
                except RejectedError as error:
                    refusals.append(f"{slot.folder.name}: {error}")

        await together(lane(number >= lanes) for number in range(min(lanes + workers, len(slots))))
        if refusals:
            raise SparringError(f"{len(refusals)} of its episodes failed, the first {refusals[0]}")

    async def until_cores_are_spare(self) -> None:
        """They are while the servers have all the requests that they may, or no episode is on."""
        while self._load.total() and not self._requests.locked():
            await asyncio.sleep(POLL_SECONDS)

    async def give_up(self, slot: Slot, why: str) -> None:
        async with staging(self._output) as folder:
            (folder / "sample").mkdir()
            metadata = metadata_of(slot, self._builds[slot.task.id], why)
            await asyncio.to_thread(samples.publish, folder / "sample", slot.folder, metadata, {})

    async def _sample(self, slot: Slot, opening: Opening, replicas: Sequence[Replica]) -> None:
        build = self._builds[slot.task.id]
        async with staging(self._output) as folder:
            sample = folder / "sample"
            cell = Cell(sample / samples.WORKSPACE, folder / "home")
            copies = [cell.workspace, sample / samples.WORKSPACE_BEFORE]
            for copy in copies[: 1 + self._settings.save_workspace_before]:
                await asyncio.to_thread(copy_workspace, build.workspace, copy)
            # An episode stays on one replica, whose cache holds its prefix.
            chosen = min(range(len(replicas)), key=self._load.__getitem__)
            self._load[chosen] += 1
            try:
                episode = await self._episode(slot.task, opening, replicas[chosen], cell)
            finally:
                self._load[chosen] -= 1
            unlock(cell.workspace)
            messages = opening.prompts.messages(slot.task.prompt())
            records = records_of(slot, build, messages, episode, self._settings.logprobs)
            await asyncio.to_thread(samples.publish, sample, slot.folder, *records)

    async def _episode(self, task: Task, opening: Opening, replica: Replica, cell: Cell) -> Episode:
        settings, tools = self._settings, self._plan.tools
        prompt, budgets = opening.ids(task), settings.budgets
        if (context := replica.served.context) and context - len(prompt) < budgets.response_tokens:
            if context <= len(prompt):
                raise RejectedError(f"its prompt does not fit the server's {context:,} tokens")
            budgets = budgets.model_copy(update={"response_tokens": context - len(prompt)})
        fields = {
            "model": replica.served.name,
            **settings.sampling.model_dump(),
            "stop_token_ids": [opening.chat.turn_end],
            **({"logprobs": 0} if settings.logprobs else {}),
        }

        async def generate(ids: Sequence[int], most: int) -> Generation:
            async with self._requests:
                return await replica.client.generate(ids, most, fields)

        def parse(text: str) -> list[Call]:
            return PARSERS[settings.agent.parser](text, tools.types)

        observe = Toolbox(self._clerks, cell, tools, settings).observe
        agent = Agent(opening.chat, generate, parse, observe, settings.agent.calls_per_turn)
        await play(episode := Episode(prompt, budgets), agent)
        return episode
