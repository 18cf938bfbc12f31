"""One model's episodes, many at once."""

import asyncio
import functools
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from sparring.errors import SparringError
from sparring.llm.http import RejectedError
from sparring.runtime.concurrency import POLL_SECONDS, gather_or_cancel
from sparring.sweep import samples
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.policies import Policy
from sparring.sweep.records import SampleSpec, metadata_of, records_of
from sparring.sweep.tasks.source import TaskRunner
from sparring.sweep.tasks.workspaces import staging


class Rollouts:
    """`workers` bounds the requests, not the episodes, so that a slow tool idles no server."""

    def __init__(self, plan: Plan, output: OutputFolder, runner: TaskRunner[Any]) -> None:
        self._settings = plan.settings
        self._output = output
        self._runner = runner
        self._requests = asyncio.Semaphore(plan.settings.workers)
        self._open = 0  # episodes
        self._publish = functools.partial(samples.publish, shared=output.rank is not None)

    async def run(
        self,
        pending: Sequence[SampleSpec],
        policy: Policy,
        on_recorded: Callable[[SampleSpec], None],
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
                    if await self._sample(sample, policy):
                        on_recorded(sample)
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
        while self._open and not self._requests.locked():
            await asyncio.sleep(POLL_SECONDS)

    async def record_setup_failure(self, sample: SampleSpec, why: str) -> None:
        async with staging(self._output) as folder:
            (folder / "sample").mkdir()
            metadata = metadata_of(sample, self._runner.origin(sample.task, sample.folder), why)
            await asyncio.to_thread(self._publish, folder / "sample", sample.folder, metadata, {})

    async def _sample(self, sample: SampleSpec, policy: Policy) -> bool:
        """False if another node has recorded it."""
        shared = self._output.rank is not None
        if shared and samples.is_recorded(sample.folder, sample.fingerprint):
            return False
        async with staging(self._output) as folder:
            staged = folder / "sample"
            staged.mkdir()
            async with self._runner.tools(sample.task, staged) as tools:
                self._open += 1
                try:
                    episode = await policy.episode(sample.task, tools.observe, self._requests)
                finally:
                    self._open -= 1
            origin = self._runner.origin(sample.task, sample.folder)
            records = records_of(sample, origin, episode, tools.notes, self._settings.logprobs)
            return await asyncio.to_thread(self._publish, staged, sample.folder, *records)
