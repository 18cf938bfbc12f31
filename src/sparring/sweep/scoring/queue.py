"""The queue of workspaces that wait for a score."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from sparring.core.machine import cores
from sparring.llm.concurrency import together
from sparring.llm.http import Http
from sparring.sweep import samples
from sparring.sweep.bundle import Task
from sparring.sweep.output import OutputFolder
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.scoring.scorer import Scorer
from sparring.sweep.settings import Judge
from sparring.sweep.workspaces import Build, Workspaces

LEAST_LANES = 8  # a verifier that asks a judge mostly waits


class Marking:
    def __init__(self, output: OutputFolder, jail: Jail, judge: Judge, http: Http) -> None:
        self._output = output
        self._scorer = Scorer(output, jail, judge, http)
        self._queue = asyncio.Queue[tuple[Task, Path, Path] | None]()
        self._lanes = max(cores(), LEAST_LANES)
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
        """Every untouched workspace and whole sample, or just those that lack a score."""

        def is_wanted(task: Task, file: Path) -> bool:
            return str(file) not in self._added and (again or self._scorer.is_due(task, file))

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

    async def mark_all(
        self, tasks: Sequence[Task], workspaces: Workspaces, models: Sequence[str] = ()
    ) -> dict[str, Build]:
        """Build the tasks, and score their floors and those models' samples anew."""
        builds = await workspaces.build_all(tasks)
        await self.add_all(tasks, builds, models, again=True)
        self.close()
        await self.work()
        return builds

    def close(self) -> None:
        for _ in range(self._lanes):
            self._queue.put_nowait(None)

    async def work(self, give_way: Callable[[], Awaitable[None]] | None = None) -> None:
        """Until the queue is closed and empty. `give_way` is awaited before each verifier."""
        computing = asyncio.Semaphore(max(cores() - 1, 1))

        async def lane() -> None:
            while item := await self._queue.get():
                async with contextlib.nullcontext() if item[0].may_ask_judge else computing:
                    if give_way:
                        await give_way()
                    await self._scorer.score(*item)
                self._done += 1

        await together(lane() for _ in range(self._lanes))

    def _add(self, task: Task, workspace: Path, file: Path) -> None:
        self._added.add(str(file))
        self._queue.put_nowait((task, workspace, file))
