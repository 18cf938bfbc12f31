"""A whole sweep: build the workspaces, then each checkpoint's episodes, scored as they end."""

import asyncio
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.errors import SparringError, counted
from sparring.llm.checkpoint import Checkpoint
from sparring.llm.client import Replica
from sparring.llm.concurrency import together, watched
from sparring.llm.endpoints import Endpoints
from sparring.llm.http import Http, open_http
from sparring.llm.managed import ManagedServers
from sparring.sweep.agent.clerks import Clerks
from sparring.sweep.callbacks import Audience
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Backlog, Plan
from sparring.sweep.records import Slot
from sparring.sweep.report.files import write_report
from sparring.sweep.rollouts import Opening, Rollouts
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.scoring.queue import Marking
from sparring.sweep.settings import SweepSettings
from sparring.sweep.workspaces import Build, Workspaces


def run_sweep(plan: Plan, audience: Audience) -> dict[str, Any]:
    """Returns the report, with `failures`: why, for each checkpoint that did not finish."""
    output = OutputFolder(plan.settings.output)

    async def main() -> dict[str, str]:
        async with open_http() as http:
            sweep = _Sweep(plan, output, http, audience.tell)
            return await watched(sweep.run(), lambda: audience.on_progress(sweep.progress()))

    with output.claimed():
        failures = asyncio.run(main())
        return write_report(output) | {"failures": failures}


class _Sweep:
    def __init__(
        self, plan: Plan, output: OutputFolder, http: Http, tell: Callable[[str], None]
    ) -> None:
        self._plan = plan
        self._output = output
        self._tell = tell
        self._builds: dict[str, Build] = {}
        self._workspaces = Workspaces(output, jail := Jail(plan.walls))
        self._clerks = Clerks(jail, output.staging, plan.settings.agent.tool_timeout)
        self._rollouts = Rollouts(plan, output, self._clerks, self._builds)
        self._marking = Marking(output, jail, plan.settings.judge, http)
        self._servers = _servers(plan.settings, http, output.logs, tell)
        self._failures: dict[str, str] = {}
        self._done = self._due = 0

    def progress(self) -> float:
        return self._done / max(self._due, 1)

    async def run(self) -> dict[str, str]:
        plan = self._plan
        backlogs = await self._backlogs()
        models = {
            checkpoint.name: {"step": checkpoint.step, "samples": plan.settings.samples}
            for checkpoint in plan.checkpoints
        }
        self._output.note(models, {task.id: task.category for task in plan.tasks})
        self._warn_of_earlier_runs()
        self._tell(
            f"preparing {counted(len(plan.tasks), 'task')}, with the sandbox {plan.walls.kind}"
        )
        self._builds |= await self._workspaces.build_all(plan.tasks)
        for name, build in self._builds.items():
            if build.error:
                self._tell(f"{name} will be unscored: {build.error}")
        jobs = (
            [self._marking.work(self._rollouts.until_cores_are_spare)]
            if plan.settings.score
            else []
        )
        async with self._clerks:
            await together([self._run_all(backlogs), *jobs])
        return self._failures

    async def _backlogs(self) -> list[Backlog]:
        """With the last checks, which need to know what is left to do."""
        plan, backlogs = self._plan, []
        for checkpoint in plan.checkpoints:
            backlogs.append(await asyncio.to_thread(plan.backlog, checkpoint, self._output))
        unfinished = [backlog.checkpoint for backlog in backlogs if backlog.due]
        self._output.check_writable(*(checkpoint.name for checkpoint in unfinished))
        if isinstance(self._servers, Endpoints):
            await self._servers.check(unfinished)
        elif unfinished:
            plan.check_launch()
        for checkpoint in unfinished:
            await asyncio.to_thread(plan.chat, checkpoint)
        self._due = sum(len(backlog.due) for backlog in backlogs)
        return backlogs

    def _warn_of_earlier_runs(self) -> None:
        index, plan = self._output.index(), self._plan
        if others := len(index["tasks"]) - len(plan.tasks):
            self._tell(f"the report also covers {counted(others, 'task')} of an earlier bundle")
        for name in index["models"].keys() - {checkpoint.name for checkpoint in plan.checkpoints}:
            if changes := plan.changes_since(index["models"][name]):
                self._tell(f"warning: {name} ran under other conditions: {changes}")

    async def _run_all(self, backlogs: list[Backlog]) -> None:
        try:
            for backlog in backlogs:
                stopped = self._failures and not self._plan.settings.continue_on_error
                if stopped and backlog.due:
                    self._failures[backlog.checkpoint.name] = "not run, as an earlier one failed"
                else:
                    await self._run_one(backlog)
        finally:
            await self._servers.stop()
        if self._plan.settings.score:
            self._tell("scoring what is left")
            models = self._output.models()
            await self._marking.add_all(self._plan.tasks, self._builds, models, again=False)
            self._marking.close()

    async def _run_one(self, backlog: Backlog) -> None:
        name, done = backlog.checkpoint.name, self._done + len(backlog.due)
        self._tell(
            f"{name}: {counted(backlog.kept, 'sample')} finished, and {len(backlog.due):,} to do"
        )
        if backlog.unfingerprinted:
            self._tell(f"{name}: accepting {backlog.unfingerprinted:,} without a fingerprint")
        try:
            await self._run_due(backlog)
        except SparringError as error:
            self._failures[name] = "\n".join(filter(None, (str(error), self._servers.evidence())))
            self._tell(f"{name} failed: {self._failures[name]}")
            await self._servers.stop()
        self._due -= done - self._done

    async def _run_due(self, backlog: Backlog) -> None:
        checkpoint, plan, ready = backlog.checkpoint, self._plan, []
        shared = await asyncio.to_thread(plan.fingerprint, checkpoint, self._output)
        entry = {"fingerprint": shared, "conditions": plan.conditions()}
        self._output.note({checkpoint.name: entry}, {})
        if not backlog.due:
            return
        opening = Opening(self._plan, checkpoint)
        prompt_flaw = functools.cache(opening.flaw)
        for slot in plan.slots(backlog, shared, self._output):
            if flaw := self._builds[slot.task.id].error or prompt_flaw(slot.task):
                await self._rollouts.give_up(slot, flaw)
            else:
                ready.append(slot)
        if ready:
            self._check_context(checkpoint, replicas := await self._servers.serve(checkpoint))
            episodes = self._rollouts.run(ready, opening, replicas, self._finish)
            await watched(episodes, self._servers.check_alive)

    def _check_context(self, checkpoint: Checkpoint, replicas: list[Replica]) -> None:
        budgets = self._plan.settings.budgets
        needed = budgets.prompt_tokens + budgets.response_tokens
        if (least := min(replica.served.context or needed for replica in replicas)) < needed:
            self._tell(
                f"{checkpoint.name}: the server's context is {least:,} tokens, and the budgets "
                f"allow {needed:,}; an episode's response budget shrinks to fit"
            )

    def _finish(self, slot: Slot) -> None:
        self._done += 1
        if self._plan.settings.score:
            self._marking.add_sample(slot.task, slot.folder)


def _servers(
    settings: SweepSettings, http: Http, logs: Path, tell: Callable[[str], None]
) -> Endpoints | ManagedServers:
    if settings.vllm.endpoints:
        return Endpoints(http, settings.vllm, tell)
    return ManagedServers(
        http,
        settings.vllm,
        tell,
        max_model_len=settings.budgets.prompt_tokens + settings.budgets.response_tokens,
        max_num_seqs=settings.workers,
        logs=logs,
    )
