"""A whole sweep: build the workspaces, then each checkpoint's episodes, scored as they end."""

import asyncio
import functools
from collections.abc import Callable
from pathlib import Path

from sparring.errors import SparringError, counted
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.client import Replica
from sparring.llm.endpoints import Endpoints
from sparring.llm.http import HttpClient, open_http
from sparring.llm.managed import ManagedServers
from sparring.runtime.concurrency import gather_or_cancel, run_polling
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.output import IndexEntry, OutputFolder
from sparring.sweep.plan import Backlog, Plan
from sparring.sweep.records import SampleSpec
from sparring.sweep.report.files import write_report
from sparring.sweep.report.format import Report
from sparring.sweep.rollouts import PromptBuilder, Rollouts
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings
from sparring.sweep.workspaces import Build, Workspaces


def run_sweep(plan: Plan, callbacks: Callbacks) -> Report:
    """Returns the report, with `failures`: why, for each checkpoint that did not finish."""
    output = OutputFolder(plan.settings.output)

    async def main() -> dict[str, str]:
        async with open_http() as http:
            sweep = _Sweep(plan, output, http, callbacks.on_message)
            return await run_polling(sweep.run(), lambda: callbacks.on_progress(sweep.progress()))

    with output.claimed():
        failures = asyncio.run(main())
        return {**write_report(output), "failures": failures}


def sweep_succeeded(report: Report) -> bool:
    """Whether every checkpoint finished, and the output holds at least one episode."""
    return any(model["stop_reasons"] for model in report["models"]) and not report["failures"]


class _Sweep:
    def __init__(
        self, plan: Plan, output: OutputFolder, http: HttpClient, on_message: Callable[[str], None]
    ) -> None:
        self._plan = plan
        self._output = output
        self._on_message = on_message
        self._builds: dict[str, Build] = {}
        self._workspaces = Workspaces(output, sandbox := Sandbox(plan.sandbox_policy))
        self._file_tools = FileToolPool(sandbox, output.staging, plan.settings.agent.tool_timeout)
        self._rollouts = Rollouts(plan, output, self._file_tools, self._builds)
        self._scoring = ScoringQueue(output, sandbox, plan.settings.judge, http)
        self._servers = _servers(plan.settings, http, output.logs, on_message)
        self._failures: dict[str, str] = {}
        self._done = self._total = 0

    def progress(self) -> float:
        return self._done / max(self._total, 1)

    async def run(self) -> dict[str, str]:
        plan = self._plan
        backlogs = await self._backlogs()
        models = {
            checkpoint.name: IndexEntry(step=checkpoint.step, samples=plan.settings.samples)
            for checkpoint in plan.checkpoints
        }
        self._output.update_index(models, {task.id: task.category for task in plan.tasks})
        self._warn_of_earlier_runs()
        self._on_message(
            f"preparing {counted(len(plan.tasks), 'task')}, "
            f"with the sandbox {plan.sandbox_policy.kind}"
        )
        self._builds |= await self._workspaces.build_all(plan.tasks)
        for name, build in self._builds.items():
            if build.error:
                self._on_message(f"{name} will be unscored: {build.error}")
        jobs = (
            [self._scoring.work(self._rollouts.until_cores_are_spare)]
            if plan.settings.score
            else []
        )
        async with self._file_tools:
            await gather_or_cancel([self._run_all(backlogs), *jobs])
        return self._failures

    async def _backlogs(self) -> list[Backlog]:
        """With the last checks, which need to know what is left to do."""
        plan, backlogs = self._plan, []
        for checkpoint in plan.checkpoints:
            backlogs.append(await asyncio.to_thread(plan.backlog, checkpoint, self._output))
        unfinished = [backlog.checkpoint for backlog in backlogs if backlog.pending]
        self._output.check_writable(*(checkpoint.name for checkpoint in unfinished))
        if isinstance(self._servers, Endpoints):
            await self._servers.check(unfinished)
        elif unfinished:
            plan.check_launch()
        for checkpoint in unfinished:
            await asyncio.to_thread(plan.chat, checkpoint)
        self._total = sum(len(backlog.pending) for backlog in backlogs)
        return backlogs

    def _warn_of_earlier_runs(self) -> None:
        index, plan = self._output.index(), self._plan
        if others := len(index["tasks"]) - len(plan.tasks):
            self._on_message(
                f"the report also covers {counted(others, 'task')} of an earlier bundle"
            )
        for name in index["models"].keys() - {checkpoint.name for checkpoint in plan.checkpoints}:
            if changes := plan.changes_since(index["models"][name]):
                self._on_message(f"warning: {name} ran under other conditions: {changes}")

    async def _run_all(self, backlogs: list[Backlog]) -> None:
        try:
            for backlog in backlogs:
                stopped = self._failures and not self._plan.settings.continue_on_error
                if stopped and backlog.pending:
                    self._failures[backlog.checkpoint.name] = "not run, as an earlier one failed"
                else:
                    await self._run_one(backlog)
        finally:
            await self._servers.stop()
        if self._plan.settings.score:
            self._on_message("scoring what is left")
            models = self._output.models()
            await self._scoring.add_all(self._plan.tasks, self._builds, models, again=False)
            self._scoring.close()

    async def _run_one(self, backlog: Backlog) -> None:
        name, done = backlog.checkpoint.name, self._done + len(backlog.pending)
        self._on_message(
            f"{name}: {counted(backlog.kept, 'sample')} finished, "
            f"and {len(backlog.pending):,} to do"
        )
        if backlog.unfingerprinted:
            self._on_message(f"{name}: accepting {backlog.unfingerprinted:,} without a fingerprint")
        try:
            await self._run_pending(backlog)
        except SparringError as error:
            self._failures[name] = "\n".join(filter(None, (str(error), self._servers.log_tail())))
            self._on_message(f"{name} failed: {self._failures[name]}")
            await self._servers.stop()
        self._total -= done - self._done

    async def _run_pending(self, backlog: Backlog) -> None:
        checkpoint, plan, ready = backlog.checkpoint, self._plan, []
        shared = await asyncio.to_thread(plan.fingerprint, checkpoint, self._output)
        entry = IndexEntry(fingerprint=shared, conditions=plan.conditions())
        self._output.update_index({checkpoint.name: entry}, {})
        if not backlog.pending:
            return
        prompts = PromptBuilder(self._plan, checkpoint)
        prompt_problem = functools.cache(prompts.problem)
        for sample in plan.sample_specs(backlog, shared, self._output):
            if problem := self._builds[sample.task.id].error or prompt_problem(sample.task):
                await self._rollouts.record_setup_failure(sample, problem)
            else:
                ready.append(sample)
        if ready:
            self._check_context(checkpoint, replicas := await self._servers.serve(checkpoint))
            episodes = self._rollouts.run(ready, prompts, replicas, self._finish)
            await run_polling(episodes, self._servers.check_alive)

    def _check_context(self, checkpoint: Checkpoint, replicas: list[Replica]) -> None:
        budgets = self._plan.settings.budgets
        needed = budgets.prompt_tokens + budgets.response_tokens
        if (least := min(replica.served.context or needed for replica in replicas)) < needed:
            self._on_message(
                f"{checkpoint.name}: the server's context is {least:,} tokens, and the budgets "
                f"allow {needed:,}; an episode's response budget shrinks to fit"
            )

    def _finish(self, sample: SampleSpec) -> None:
        self._done += 1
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
