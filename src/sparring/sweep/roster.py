"""The models that a sweep has taken on, which of them failed, and their rows in the index."""

import asyncio
from collections.abc import Container, Sequence

from sparring.errors import counted
from sparring.llm.chat.client import ChatClient
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.vllm.endpoints import Endpoints
from sparring.sweep.backlog import Backlog, Share, find_backlog
from sparring.sweep.fingerprints import changes_since, unmerged_entry
from sparring.sweep.model_run import ModelRun, SweepContext
from sparring.sweep.models import Model
from sparring.sweep.output import IndexEntry
from sparring.sweep.watcher import Watcher


class Roster:
    def __init__(self, context: SweepContext, watcher: Watcher) -> None:
        self.runs: list[ModelRun] = []
        self._context, self._watcher = context, watcher
        self._plan, self._output, self._nodes = context.plan, context.output, context.nodes

    @property
    def failed(self) -> dict[str, str]:
        """Why, by name, of those that failed on this node."""
        return self._nodes.state["failed"]

    async def add(self, models: Sequence[Model], share: Share | None = None) -> None:
        """With the last checks, which need to know what is left to do. A `share` holds for the
        checkpoints. A model that is here already keeps its place, and gets another try."""
        runs = {}
        for model in models:
            backlog = await asyncio.to_thread(
                find_backlog,
                self._plan,
                model,
                self._output,
                share if isinstance(model, Checkpoint) else None,
                supersedes=self.was_watched_before(model.name),
            )
            runs[model.name] = ModelRun(self._context, backlog)
        await self._check([run.model for run in runs.values() if not run.is_done])
        self._forget_failures(runs)
        self.runs = list(({run.name: run for run in self.runs} | runs).values())
        self.update_index()

    def add_lost(self, step: Checkpoint) -> None:
        """It gets a row in the report, with its samples missing."""
        self.runs.append(ModelRun(self._context, Backlog(step)))
        self.fail(step.name, f"the weights in {step.path} were deleted before their turn")
        self.update_index()

    def add_unmerged(self, step: Checkpoint) -> None:
        """Its samples stay on disk, and no longer count in the report."""
        run = ModelRun(self._context, Backlog(step))
        run.entry = unmerged_entry()
        self.runs.append(run)
        self.update_index()

    def has(self, name: str) -> bool:
        return any(run.name == name for run in self.runs)

    def remove(self, name: str) -> None:
        self.runs = [run for run in self.runs if run.name != name]
        self._forget_failures([name])

    def fail(self, name: str, why: str, *, quietly: bool = False) -> None:
        # A new dict, because another thread may be writing this one out.
        self._nodes.state["failed"] = self.failed | {name: why}
        if not quietly:
            self._context.on_message(f"{name} failed: {why}")

    def was_watched_before(self, name: str) -> bool:
        """As a step of the same job, by this sweep or an earlier one."""
        if not (job := self._watcher.job_of(name)):
            return False
        return self._output.index()["models"].get(name, {}).get("job") == str(job.path)

    def update_index(self) -> None:
        """With all that this node knows, since the leader may change."""
        if self._nodes.leads():
            runs = sorted(self.runs, key=self._place_in_report)
            models = {run.name: self._index_entry(run) for run in runs}
            self._output.update_index(models, {task.id: task.category for task in self._plan.tasks})

    def warn_of_earlier_runs(self) -> None:
        index, tell = self._output.index(), self._context.on_message
        if others := len(index["tasks"].keys() - {task.id for task in self._plan.tasks}):
            tell(f"the report also covers {counted(others, 'task')} of an earlier bundle or file")
        for name in index["models"].keys() - {run.name for run in self.runs}:
            if changes := changes_since(self._plan, index["models"][name]):
                tell(f"warning: {name} ran under other conditions: {changes}")

    def _forget_failures(self, names: Container[str]) -> None:
        self._nodes.state["failed"] = {n: why for n, why in self.failed.items() if n not in names}

    async def _check(self, unfinished: Sequence[Model]) -> None:
        plan, servers = self._plan, self._context.servers
        checkpoints = [model for model in unfinished if isinstance(model, Checkpoint)]
        self._output.check_writable(*(model.name for model in unfinished))
        if isinstance(servers, Endpoints):
            await servers.check(checkpoints)
        elif checkpoints:
            plan.check_launch()
        for model in unfinished:
            if not isinstance(model, Checkpoint):
                await ChatClient(self._context.http, model.chat).check_reachable()
            elif plan.tasks:
                await asyncio.to_thread(plan.chat, model)

    def _index_entry(self, run: ModelRun) -> IndexEntry:
        entry = IndexEntry(step=run.model.step, samples=self._plan.settings.samples)
        if not run.entry:
            return entry
        if job := self._watcher.job_of(run.name):
            entry["job"] = str(job.path)
        return entry | run.entry

    def _place_in_report(self, run: ModelRun) -> tuple[str, int]:
        """A watched job's steps are in the order of training, whenever each was merged."""
        if run.model in self._plan.models.ready:
            return "", 0
        return run.name.rpartition("_")[0], run.model.step or 0
