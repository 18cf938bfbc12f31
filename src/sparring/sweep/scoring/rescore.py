"""`eval score`: runs the verifiers on every saved workspace, the old script's too."""

import asyncio
from typing import Any

from sparring.errors import InputError
from sparring.llm.concurrency import watched
from sparring.llm.http import open_http
from sparring.sweep.bundle import read_bundle
from sparring.sweep.callbacks import Audience
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import checked_walls
from sparring.sweep.report.files import write_report
from sparring.sweep.sandbox.jail import Jail
from sparring.sweep.scoring.queue import Marking
from sparring.sweep.settings import SweepSettings
from sparring.sweep.workspaces import Workspaces


def rescore(settings: SweepSettings, audience: Audience) -> dict[str, Any]:
    """Returns the report."""
    output, listed = OutputFolder(settings.output), read_bundle(settings.tasks)
    sampled = {name for model in output.models() for name, _ in output.samples_of(model)}
    if not (tasks := [task for task in listed if task.id in sampled]):
        raise InputError(f"{output.path} holds no sample of any task in {settings.tasks}")
    if strangers := sampled - {task.id for task in tasks}:
        audience.tell(f"{len(strangers)} tasks are not in the bundle, such as {min(strangers)}")
    jail = Jail(checked_walls(settings, tasks))

    async def main() -> None:
        async with open_http() as http:
            marking = Marking(output, jail, settings.judge, http)
            job = marking.mark_all(tasks, Workspaces(output, jail), output.models())
            await watched(job, lambda: audience.on_progress(marking.progress()))

    with output.claimed():
        output.note({}, {task.id: task.category for task in tasks})
        asyncio.run(main())
        return write_report(output)
