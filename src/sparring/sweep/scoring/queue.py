"""The queue of workspaces that wait for a score."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from sparring.llm.http import HttpClient
from sparring.runtime.concurrency import gather_or_cancel
from sparring.runtime.machine import cores
from sparring.sweep import samples
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.scoring.scorer import Scorer
from sparring.sweep.settings import JudgeSettings
from sparring.sweep.workspaces import Build, Workspaces

MIN_WORKERS = 8  # a verifier that asks a judge mostly waits


class ScoringQueue:
    def __init__(
        self, output: OutputFolder, sandbox: Sandbox, judge: JudgeSettings, http: HttpClient
    ) -> None:
        self._output = output
        self._scorer = Scorer(output, sandbox, judge, http)
        self._queue = asyncio.Queue[tuple[Task, Path, Path] | None]()
        self._workers = max(cores(), MIN_WORKERS)
        self._added: set[str] = set()
        self._done = 0

    def progress(self) -> float:
        return self._done / max(len(self._added), 1)

    def add_sample(self, task: Task, folder: Path) -> None:
        self._add(task, folder / samples.WORKSPACE, folder / samples.SCORE)

    async def add_all(
        self,
        tasks: Sequence[Task],
        builds: Mapping[str, Build],
        models: Sequence[str],
        *,
        again: bool,
    ) -> None:
        """Queues the untouched workspaces and complete samples; scored ones only if `again`."""

        def is_wanted(task: Task, file: Path) -> bool:
            return str(file) not in self._added and (again or self._scorer.needs_score(task, file))

        def wanted_of(model: str) -> list[tuple[Task, Path]]:
            return [
                (by_name[name], folder)
                for (name, _), folder in self._output.samples_of(model).items()
                if name in by_name
                and is_wanted(by_name[name], folder / samples.SCORE)
                and samples.inspect(folder).state == samples.State.COMPLETE
            ]

        by_name = {task.id: task for task in tasks}
        for task in tasks:
            build, floor = builds[task.id], self._output.floor(task.id)
            if not build.error and is_wanted(task, floor):
                self._add(task, build.workspace, floor)
        for model in models:
            for task, folder in await asyncio.to_thread(wanted_of, model):
                self.add_sample(task, folder)

    async def score_all(
        self, tasks: Sequence[Task], workspaces: Workspaces, models: Sequence[str] = ()
    ) -> dict[str, Build]:
        """Build the tasks, and score their floors and those models' samples anew."""
        builds = await workspaces.build_all(tasks)
        await self.add_all(tasks, builds, models, again=True)
        self.close()
        await self.work()
        return builds

    async def drained(self) -> None:
        await self._queue.join()

    def close(self) -> None:
        for _ in range(self._workers):
            self._queue.put_nowait(None)

    async def work(self, before_each: Callable[[], Awaitable[None]] | None = None) -> None:
        """Until the queue is closed and empty. `before_each` is awaited before a verifier runs."""
        computing = asyncio.Semaphore(max(cores() - 1, 1))

        async def worker() -> None:
            while item := await self._queue.get():
                async with contextlib.nullcontext() if item[0].may_ask_judge else computing:
                    if before_each:
                        await before_each()
                    await self._scorer.score(*item)
                self._done += 1
                self._queue.task_done()

        await gather_or_cancel(worker() for _ in range(self._workers))

    def _add(self, task: Task, workspace: Path, file: Path) -> None:
        self._added.add(str(file))
        self._queue.put_nowait((task, workspace, file))
