"""A whole sweep: build the workspaces, then each model's episodes, scored as they end."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sparring.errors import InputError, SparringError, counted, described
from sparring.llm.chat import ChatClient
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.endpoints import Endpoints
from sparring.llm.http import HttpClient, open_http
from sparring.llm.managed import ManagedServers
from sparring.runtime.concurrency import gather_or_cancel, run_polling
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.model_run import ModelRun, SweepContext
from sparring.sweep.models import Model
from sparring.sweep.nodes import POLL_SECONDS, Nodes
from sparring.sweep.output import IndexEntry, OutputFolder
from sparring.sweep.plan import Backlog, Plan
from sparring.sweep.records import SampleSpec
from sparring.sweep.report.files import make_report, write_report
from sparring.sweep.report.format import Report
from sparring.sweep.report.tables import progress_line
from sparring.sweep.rollouts import Rollouts
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings
from sparring.sweep.watcher import Watcher
from sparring.sweep.workspaces import Build, Workspaces


def run_sweep(plan: Plan, callbacks: Callbacks) -> Report:
    """Returns the report, with `failures` and `skipped`: why, for each model that has one."""
    vllm = plan.settings.vllm
    output = OutputFolder(plan.settings.output, vllm.rank if vllm.nodes > 1 else None)
    nodes = Nodes(output.nodes, output.rank or 0, vllm.nodes, vllm.node_timeout, plan.agreement())

    async def main() -> Report:
        def poll() -> None:
            nodes.check()
            callbacks.on_progress(sweep.progress())

        async with open_http() as http:
            sweep = _Sweep(plan, output, nodes, http, callbacks.on_message)
            with sweep.watcher.noticing():
                return await run_polling(sweep.run(), poll)

    with output.claimed(), nodes.beating():
        return asyncio.run(main())


def sweep_succeeded(report: Report) -> bool:
    """Whether every model finished, and the output holds at least one episode or game."""
    played = any(model["stop_reasons"] or model.get("games") for model in report["models"])
    return played and not report["failures"]


class _Sweep:
    def __init__(
        self,
        plan: Plan,
        output: OutputFolder,
        nodes: Nodes,
        http: HttpClient,
        on_message: Callable[[str], None],
    ) -> None:
        self._plan, self._output, self._nodes, self._on_message = plan, output, nodes, on_message
        settings = plan.settings
        self._builds: dict[str, Build] = {}
        self._workspaces = Workspaces(output, sandbox := Sandbox(plan.sandbox_policy))
        self._file_tools = FileToolPool(sandbox, output.staging, settings.agent.tool_timeout)
        self._rollouts = Rollouts(plan, output, self._file_tools, self._builds)
        self._scoring = ScoringQueue(output, sandbox, settings.judge, http)
        self._servers = _servers(settings, http, output.logs, on_message)
        self.watcher = Watcher(plan.models.watched, settings.vllm, settings.watch_settle)
        shared = plan, output, nodes, http, self._servers, self._builds, self._rollouts
        self._context = SweepContext(*shared, self._on_recorded, on_message)
        self._runs: list[ModelRun] = []
        self._told: dict[str, str] = {}  # why a watched step is not ready
        self._leads_at_the_end = True
        self._recorded = 0

    def progress(self) -> float:
        total = sum(run.total for run in self._runs)
        return min(self._recorded * self._nodes.count / max(total, 1), 1)

    async def run(self) -> Report:
        plan = self._plan
        await self._nodes.join(self._on_message)
        for why in plan.models.skipped.values():
            self._on_message(f"skipping {why}")
        await self._add(plan.models.ready)
        if plan.models.watched:
            plan.check_launch()
        self._warn_of_earlier_runs()
        self._on_message(
            f"preparing {counted(len(plan.tasks), 'task')}, "
            f"with the sandbox {plan.sandbox_policy.kind}"
        )
        self._builds |= await self._workspaces.build_shared(plan.tasks, self._nodes)
        for name, build in self._builds.items():
            if build.error:
                self._on_message(f"{name} will be unscored: {build.error}")
        if plan.settings.score:  # this node's share of the floors, while the servers start
            share = plan.tasks[self._nodes.rank :: self._nodes.count]
            await self._scoring.add_all(share, self._builds, [], again=False)
        scoring = self._scoring.work(self._rollouts.until_cores_are_spare)
        async with self._file_tools:
            await gather_or_cancel([self._run_all(), scoring])
        report = (write_report if self._leads_at_the_end else make_report)(self._output)
        self._nodes.state["reported"] = True
        failures = self._nodes.state["failed"]
        if self._nodes.count > 1:  # another node may have done what this one could not
            done = {run.name for run in self._runs if run.is_done and run.entry}
            failures = {name: why for name, why in failures.items() if name not in done}
        skipped = plan.models.skipped | self.watcher.waiting
        return {**report, "failures": failures, "skipped": skipped}

    async def _add(self, models: Sequence[Model]) -> None:
        """With the last checks, which need to know what is left to do."""
        plan, runs = self._plan, []
        for model in models:
            supersedes = self._was_watched_before(model)
            backlog = await asyncio.to_thread(
                plan.backlog, model, self._output, supersedes=supersedes
            )
            runs.append(ModelRun(self._context, backlog))
        unfinished = [run.model for run in runs if not run.is_done]
        checkpoints = [model for model in unfinished if isinstance(model, Checkpoint)]
        self._output.check_writable(*(model.name for model in unfinished))
        if isinstance(self._servers, Endpoints):
            await self._servers.check(checkpoints)
        elif checkpoints:
            plan.check_launch()
        for model in unfinished:
            if not isinstance(model, Checkpoint):
                await ChatClient(self._context.http, model.chat).check_reachable()
            elif plan.tasks:
                await asyncio.to_thread(plan.chat, model)
        self._runs += runs
        self._update_index()

    def _was_watched_before(self, model: Model) -> bool:
        """As a step of the same job, by this sweep or an earlier one."""
        if not (job := self.watcher.job_of(model.name)):
            return False
        return self._output.index()["models"].get(model.name, {}).get("job") == str(job.path)

    def _index_entry(self, run: ModelRun) -> IndexEntry:
        entry = IndexEntry(step=run.model.step, samples=self._plan.settings.samples)
        if run.entry and (job := self.watcher.job_of(run.name)):
            entry["job"] = str(job.path)
        return entry | (run.entry or {})

    def _update_index(self) -> None:
        """With all that this node knows, since the leader may change."""
        if self._nodes.leads():
            runs = sorted(self._runs, key=self._place_in_report)
            models = {run.name: self._index_entry(run) for run in runs}
            self._output.update_index(models, {task.id: task.category for task in self._plan.tasks})

    def _place_in_report(self, run: ModelRun) -> tuple[str, int]:
        """A watched job's steps are in the order of training, whenever each was merged."""
        is_watched = run.model not in self._plan.models.ready
        return (run.name.rpartition("_")[0], run.model.step or 0) if is_watched else ("", 0)

    def _warn_of_earlier_runs(self) -> None:
        index, plan = self._output.index(), self._plan
        if others := len(index["tasks"].keys() - {task.id for task in plan.tasks}):
            self._on_message(
                f"the report also covers {counted(others, 'task')} of an earlier bundle"
            )
        for name in index["models"].keys() - {run.name for run in self._runs}:
            if changes := plan.changes_since(index["models"][name]):
                self._on_message(f"warning: {name} ran under other conditions: {changes}")

    async def _run_all(self) -> None:
        try:
            await self._finish_runs()
            while self._plan.settings.watch and not self._is_stopped() and await self._watch():
                await self._finish_runs()
                await self._report()
        finally:
            await self._servers.stop()
        if not self._runs:
            why = "".join(f"\n{why}" for why in self.watcher.waiting.values())
            raise SparringError(f"the watch ended, and no checkpoint was evaluated{why}")
        if self._plan.settings.score and self._plan.tasks:
            self._on_message("scoring what is left")
        if self._nodes.count > 1:
            await self._scoring.drained()
            self._leads_at_the_end = await self._nodes.finish()
        if self._leads_at_the_end:
            self._update_index()
            await self._score_the_rest(self._output.models())
        self._scoring.close()

    async def _finish_runs(self) -> None:
        """Until no live node can do more. Those that we wait for may be at another checkpoint."""
        while True:
            worked = [await self._advance(run, place) for place, run in enumerate(self._runs)]
            if all(run.is_done or not self._nodes.able(run.name) for run in self._runs):
                return
            if not any(worked) and not await self._admit_next():
                await asyncio.sleep(POLL_SECONDS)

    async def _watch(self) -> bool:
        """Until a checkpoint is admitted, or False once nothing has changed for the timeout."""
        settings, watcher = self._plan.settings, self.watcher
        watcher.last_change = time.monotonic()
        for look in itertools.count():
            if await self._admit_next():
                return True
            if 0 < settings.watch_timeout < time.monotonic() - watcher.last_change:
                break
            if not look:
                folders = ", ".join(str(job.path) for job in watcher.jobs)
                self._on_message(f"waiting for a whole checkpoint in {folders}; Ctrl-C stops")
            await asyncio.sleep(watcher.look_seconds)
        return False

    def _is_stopped(self) -> bool:
        return bool(self._nodes.state["failed"]) and not self._plan.settings.continue_on_error

    async def _advance(self, run: ModelRun, place: int) -> bool:
        failed = self._nodes.state["failed"]
        if self._is_stopped() and not run.is_done and run.name not in failed:
            self._nodes.state["failed"] = failed | {run.name: "not run, as an earlier one failed"}
        try:
            if not run.entry and run.name not in self._nodes.state["failed"]:
                await run.begin()
                self._update_index()
            return bool(run.entry) and not run.is_done and await run.advance(place)
        except (SparringError, FileNotFoundError) as error:  # verl deletes its old checkpoints
            self._fail(
                run.name, "\n".join(filter(None, (described(error), self._servers.log_tail())))
            )
            await self._servers.stop()
            return True

    def _fail(self, name: str, why: str) -> None:
        # A new dict, because another thread may be writing this one out.
        self._nodes.state["failed"] = self._nodes.state["failed"] | {name: why}
        self._on_message(f"{name} failed: {why}")

    async def _admit_next(self) -> bool:
        """Takes on one whole checkpoint of a watched job, if there is one, and any lost ones."""
        watcher = self.watcher
        whole = await asyncio.to_thread(watcher.whole)
        admitted = self._fail_lost_steps()
        for checkpoint in whole:
            try:
                await asyncio.to_thread(self._plan.chat, checkpoint)  # its template may come last
            except InputError as error:
                watcher.waiting[checkpoint.name] = f"{checkpoint.name}: {error}"
                continue
            watcher.take(checkpoint)
            admitted = True
            await self._forget(checkpoint.name)
            try:
                await self._add([checkpoint])
            except SparringError as error:
                self._fail(checkpoint.name, str(error))
            break
        for name, why in watcher.waiting.items():
            if self._told.get(name) != why:
                self._on_message(f"not ready: {why}")
        self._told = dict(watcher.waiting)
        return admitted

    def _fail_lost_steps(self) -> bool:
        """Whether there were any. Each gets a row in the report, with its samples missing."""
        lost = [step for step in self.watcher.take_lost() if not self._output.samples_of(step.name)]
        for step in lost:
            self._runs.append(ModelRun(self._context, Backlog(step)))
            self._fail(step.name, f"the weights in {step.path} were deleted before their turn")
            self._update_index()
        return bool(lost)

    async def _forget(self, name: str) -> None:
        """What became of a step before it was written again."""
        if any(run.name == name for run in self._runs):
            await self._scoring.drained()  # or an old sample's score could land in a new one
            self._runs = [run for run in self._runs if run.name != name]
        failed = self._nodes.state["failed"]
        self._nodes.state["failed"] = {other: why for other, why in failed.items() if other != name}

    async def _report(self) -> None:
        """In the middle of a watch. Other nodes' last scores may have to wait for the next one."""
        self._nodes.refresh()
        if self._runs and self._nodes.leads():
            await self._score_the_rest(self._output.models() if self._nodes.count == 1 else [])
            report = await asyncio.to_thread(write_report, self._output)
            self._on_message(progress_line(report, self._runs[-1].name))

    async def _score_the_rest(self, models: list[str]) -> None:
        """The floors, and samples that an earlier sweep or a dead node left without a score."""
        if self._plan.settings.score:
            await self._scoring.add_all(self._plan.tasks, self._builds, models, again=False)
            await self._scoring.drained()

    def _on_recorded(self, sample: SampleSpec) -> None:
        self._recorded += 1
        if self._plan.settings.score:
            self._scoring.add_sample(sample.task, sample.folder)


def _servers(
    settings: SweepSettings, http: HttpClient, logs: Path, on_message: Callable[[str], None]
) -> Endpoints | ManagedServers:
    if settings.vllm.endpoints:
        return Endpoints(http, settings.vllm, on_message)
    return ManagedServers(
        http,
        settings.vllm,
        on_message,
        max_model_len=settings.budgets.prompt_tokens + settings.budgets.response_tokens,
        max_num_seqs=settings.workers,
        logs=logs,
    )
