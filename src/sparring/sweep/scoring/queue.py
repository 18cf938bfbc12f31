"""The queue of samples that wait for a score."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from sparring.runtime.concurrency import gather_or_cancel
from sparring.runtime.machine import cores
from sparring.storage.files import write_json
from sparring.sweep import samples
from sparring.sweep.output import OutputFolder
from sparring.sweep.tasks.source import Task, TaskRunner

MIN_WORKERS = 8  # a verifier that asks a judge mostly waits


class ScoringQueue:
    def __init__(self, output: OutputFolder, runner: TaskRunner[Any]) -> None:
        self._output = output
        self._runner = runner
        self._queue = asyncio.Queue[tuple[Task, Path | None] | None]()  # a floor has no sample
        self._workers = max(cores(), MIN_WORKERS)
        self._unsettled: set[Path] = set()  # score files that wait, or that got no score just now
        self._added = self._done = 0

    def progress(self) -> float:
        return self._done / max(self._added, 1)

    def add_sample(self, task: Task, sample: Path | None) -> None:
        self._unsettled.add(self._file(task, sample))
        self._added += 1
        self._queue.put_nowait((task, sample))

    async def add_all(self, tasks: Sequence[Task], models: Sequence[str], *, again: bool) -> None:
        """Queues the floors and complete samples; scored ones only if `again`."""

        def is_wanted(task: Task, sample: Path | None) -> bool:
            file = self._file(task, sample)
            return file not in self._unsettled and (again or self._needs_score(task, file))

        def wanted_floors() -> list[Task]:
            prepared = (task for task in tasks if task.id not in self._runner.problems)
            return [task for task in prepared if is_wanted(task, None)]

        def wanted_of(model: str) -> list[tuple[Task, Path]]:
            return [
                (by_name[name], folder)
                for name, _, folder in self._output.each_sample(model)
                if name in by_name
                and is_wanted(by_name[name], folder)
                and samples.inspect(folder).state == samples.SampleState.COMPLETE
            ]

        by_name = {task.id: task for task in tasks}
        for task in await asyncio.to_thread(wanted_floors):
            self.add_sample(task, None)
        for model in models:
            for task, folder in await asyncio.to_thread(wanted_of, model):
                self.add_sample(task, folder)

    async def score_all(self, tasks: Sequence[Task], models: Sequence[str] = ()) -> None:
        """Prepares the tasks, and scores their floors and those models' samples anew."""
        await self._runner.prepare(tasks)
        await self.add_all(tasks, models, again=True)
        self.close()
        await self.work()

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
                may_wait = self._runner.may_wait(item[0])
                async with contextlib.nullcontext() if may_wait else computing:
                    if before_each:
                        await before_each()
                    await self._score(*item)
                self._done += 1
                self._queue.task_done()

        await gather_or_cancel(worker() for _ in range(self._workers))

    async def _score(self, task: Task, sample: Path | None) -> None:
        record, file = await self._runner.score(task, sample), self._file(task, sample)
        stamped = {**record, "verifier": self._runner.score_digest(task)}
        await asyncio.to_thread(write_json, file, stamped)
        if record["score"] is not None:
            self._unsettled.discard(file)

    def _needs_score(self, task: Task, file: Path) -> bool:
        """Unless the file holds a score from this verifier or reward."""
        stored = samples.stored_score(file)
        if not stored or stored["score"] is None:
            return True
        return stored["verifier"] != self._runner.score_digest(task)

    def _file(self, task: Task, sample: Path | None) -> Path:
        return sample / samples.SCORE if sample else self._output.floor(task.id)
