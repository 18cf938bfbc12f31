"""`eval score`: runs the verifiers on every saved workspace, legacy samples included."""

import asyncio

from sparring.errors import InputError
from sparring.llm.http import open_http
from sparring.runtime.concurrency import run_polling
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import checked_sandbox_policy
from sparring.sweep.report.files import write_report
from sparring.sweep.report.format import SweepReport
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.bundle import read_bundle
from sparring.sweep.tasks.workspaces import Workspaces


def rescore(settings: SweepSettings, callbacks: Callbacks) -> SweepReport:
    output, listed = OutputFolder(settings.output), read_bundle(settings.tasks)
    sampled = {name for model in output.models() for name, _ in output.samples_of(model)}
    if not (tasks := [task for task in listed if task.id in sampled]):
        raise InputError(f"{output.path} holds no sample of any task in {settings.tasks}")
    if unknown := sampled - {task.id for task in tasks}:
        callbacks.on_message(f"{len(unknown)} tasks are not in the bundle, such as {min(unknown)}")
    sandbox = Sandbox(checked_sandbox_policy(settings, tasks))

    async def main() -> None:
        async with open_http() as http:
            scoring = ScoringQueue(output, sandbox, settings.judge, http)
            job = scoring.score_all(tasks, Workspaces(output, sandbox), output.models())
            await run_polling(job, lambda: callbacks.on_progress(scoring.progress()))

    with output.claimed():
        output.update_index({}, {task.id: task.category for task in tasks})
        asyncio.run(main())
        return write_report(output)
