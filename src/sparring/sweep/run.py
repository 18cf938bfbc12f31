"""A whole sweep: prepare the tasks, then each model's episodes, scored as they end."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.errors import SparringError, counted, described
from sparring.llm.http import HttpClient, open_http
from sparring.llm.vllm.endpoints import Endpoints
from sparring.llm.vllm.managed import ManagedServers
from sparring.runtime.concurrency import gather_or_cancel, run_polling
from sparring.sweep.admission import Admission
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.fingerprints import agreement
from sparring.sweep.model_run import ModelRun, SweepContext
from sparring.sweep.nodes import POLL_SECONDS, SweepNodes
from sparring.sweep.output import OutputFolder
from sparring.sweep.pick.picker import Picker
from sparring.sweep.plan import Plan
from sparring.sweep.records import SampleSpec
from sparring.sweep.report.files import make_report, write_report
from sparring.sweep.report.format import SweepReport
from sparring.sweep.report.tables import progress_line
from sparring.sweep.rollouts import Rollouts
from sparring.sweep.roster import Roster
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.source import TaskRunner
from sparring.sweep.watcher import Watcher


def run_sweep(plan: Plan, callbacks: Callbacks) -> SweepReport:
    """Returns the report, with `failures` and `skipped`: why, for each model that has one."""
    vllm = plan.settings.vllm
    output = OutputFolder(plan.settings.output, vllm.rank if vllm.nodes > 1 else None)
    nodes = SweepNodes(
        output.nodes, output.rank or 0, vllm.nodes, vllm.node_timeout, agreement(plan)
    )

    async def main() -> SweepReport:
        def poll() -> None:
            nodes.check()
            callbacks.on_progress(sweep.progress())

        async with open_http() as http, plan.source.running(output, http) as runner:
            sweep = _Sweep(plan, output, nodes, http, runner, callbacks.on_message)
            with sweep.watcher.noticing():
                return await run_polling(sweep.run(), poll)

    with output.claimed(), nodes.beating():
        return asyncio.run(main())


def sweep_succeeded(report: SweepReport) -> bool:
    """Whether every model finished, and the output holds at least one episode or game."""
    played = any(model["stop_reasons"] or model.get("games") for model in report["models"])
    return played and not report["failures"]


class _Sweep:
    def __init__(
        self,
        plan: Plan,
        output: OutputFolder,
        nodes: SweepNodes,
        http: HttpClient,
        runner: TaskRunner[Any],
        on_message: Callable[[str], None],
    ) -> None:
        self._plan, self._output, self._nodes, self._on_message = plan, output, nodes, on_message
        settings = plan.settings
        self._runner = runner
        self._rollouts = Rollouts(plan, output, runner)
        self._scoring = ScoringQueue(output, runner)
        self._servers = _servers(settings, http, output.logs, on_message)
        self.watcher = Watcher(plan.models.watched, settings.vllm, settings.watch_settle)
        context = SweepContext(
            plan=plan,
            output=output,
            nodes=nodes,
            http=http,
            servers=self._servers,
            runner=runner,
            rollouts=self._rollouts,
            on_recorded=self._on_recorded,
            on_message=on_message,
        )
        self._roster = Roster(context, self.watcher)
        self._admission = Admission(context, self.watcher, self._roster, self._scoring)
        self._leads_at_the_end = True
        self._last_worked = ""  # the model that the servers hold
        self._picker = Picker(context, self._roster) if settings.pick else None

    def progress(self) -> float:
        total = sum(run.total for run in self._roster.runs)
        recorded = sum(run.recorded for run in self._roster.runs)
        share = min(recorded * self._nodes.count / max(total, 1), 1)
        return self._picker.progress(share) if self._picker else share

    async def run(self) -> SweepReport:
        plan = self._plan
        await self._nodes.join(self._on_message)
        for why in plan.models.skipped.values():
            self._on_message(f"skipping {why}")
        await self._roster.add(
            plan.models.ready, self._picker.first_share() if self._picker else None
        )
        if plan.models.watched:
            plan.check_launch()
        self._roster.warn_of_earlier_runs()
        if plan.settings.samples > 1 and plan.settings.sampling.is_greedy:
            self._on_message("warning: a task's samples will be alike; see sampling.temperature")
        self._on_message(
            f"preparing {counted(len(plan.tasks), 'task')}, "
            f"with the sandbox {plan.source.sandbox_policy.kind}"
        )
        await self._runner.prepare(plan.tasks, self._nodes)
        for name, why in self._runner.problems.items():
            self._on_message(f"{name} will be unscored: {why}")
        if plan.settings.score:  # this node's share of the floors, while the servers start
            share = plan.tasks[self._nodes.rank :: self._nodes.count]
            await self._scoring.add_all(share, [], again=False)
        scoring = self._scoring.work(self._rollouts.until_cores_are_spare)
        await gather_or_cancel([self._run_all(), scoring])
        report = self._write_report() if self._leads_at_the_end else make_report(self._output)
        self._nodes.state["reported"] = True
        failures = self._roster.failed
        if self._nodes.count > 1:  # another node may have done what this one could not
            done = {run.name for run in self._roster.runs if run.is_done and run.entry}
            failures = {name: why for name, why in failures.items() if name not in done}
        skipped = plan.models.skipped | self.watcher.waiting
        if self._picker and "pick" not in report:
            self._on_message("there is no pick, since a round has no scores")
        return {**report, "failures": failures, "skipped": skipped}

    async def _run_all(self) -> None:
        try:
            if self._picker:
                await self._picker.run(self._finish_runs, self._scoring)
            else:
                await self._finish_runs()
            while self._plan.settings.watch and not self._is_stopped():
                if not await self._admission.wait_for_next():
                    break
                await self._finish_runs()
                await self._report()
        finally:
            await self._servers.stop()
        if not self._roster.runs:
            why = "".join(f"\n{why}" for why in self.watcher.waiting.values())
            raise SparringError(f"the watch ended, and no checkpoint was evaluated{why}")
        if self._plan.settings.score and self._plan.tasks:
            self._on_message("scoring what is left")
        if self._nodes.count > 1:
            await self._scoring.drained()
            self._leads_at_the_end = await self._nodes.finish()
        if self._leads_at_the_end:
            self._roster.update_index()
            await self._score_the_rest(self._output.models())
        self._scoring.close()

    async def _finish_runs(self) -> None:
        """Until no live node can do more. Those that we wait for may be at another checkpoint."""
        while True:
            runs = sorted(
                enumerate(self._roster.runs), key=lambda pair: pair[1].name != self._last_worked
            )
            worked = [await self._advance(run, place) for place, run in runs]
            if all(run.is_done or not self._nodes.able(run.name) for run in self._roster.runs):
                return
            if not any(worked) and not await self._admission.admit_next():
                await asyncio.sleep(POLL_SECONDS)

    def _is_stopped(self) -> bool:
        return bool(self._roster.failed) and not self._plan.settings.continue_on_error

    async def _advance(self, run: ModelRun, place: int) -> bool:
        roster = self._roster
        if self._is_stopped() and not run.is_done and run.name not in roster.failed:
            roster.fail(run.name, "not run, as an earlier one failed", quietly=True)
        try:
            if not run.entry and run.name not in roster.failed:
                await run.begin()
                roster.update_index()
            if not run.entry or run.is_done:
                return False
            if worked := await run.advance(place):
                self._last_worked = run.name
            return worked
        except (SparringError, FileNotFoundError) as error:  # verl deletes its old checkpoints
            lines = (described(error), self._servers.log_tail())
            roster.fail(run.name, "\n".join(filter(None, lines)))
            await self._servers.stop()
            return True

    async def _report(self) -> None:
        """In the middle of a watch. Other nodes' last scores may have to wait for the next one."""
        self._nodes.refresh()
        if self._roster.runs and self._nodes.leads():
            await self._score_the_rest(self._output.models() if self._nodes.count == 1 else [])
            report = await asyncio.to_thread(self._write_report)
            self._on_message(progress_line(report, self._roster.runs[-1].name))

    def _write_report(self) -> SweepReport:
        return write_report(self._output, self._plan.settings.tensorboard)

    async def _score_the_rest(self, models: list[str]) -> None:
        """The floors, and samples that an earlier sweep or a dead node left without a score."""
        if self._plan.settings.score:
            await self._scoring.add_all(self._plan.tasks, models, again=False)
            await self._scoring.drained()

    def _on_recorded(self, sample: SampleSpec) -> None:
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
