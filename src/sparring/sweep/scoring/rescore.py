"""`eval score`: scores every saved sample again, legacy samples included."""

import asyncio

from sparring.errors import InputError
from sparring.llm.http import open_http
from sparring.runtime.concurrency import run_polling
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.output import OutputFolder
from sparring.sweep.report.files import write_report
from sparring.sweep.report.format import SweepReport
from sparring.sweep.scoring.queue import ScoringQueue
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.reading import read_source


def rescore(settings: SweepSettings, callbacks: Callbacks) -> SweepReport:
    scoring_on = settings.model_copy(update={"score": True})
    output, source = OutputFolder(settings.output), read_source(scoring_on)
    sampled = {name for model in output.models() for name, _ in output.samples_of(model)}
    if not (tasks := [task for task in source.tasks if task.id in sampled]):
        raise InputError(f"{output.path} holds no sample of any task in {settings.tasks_named}")
    if unknown := sampled - {task.id for task in tasks}:
        callbacks.on_message(f"{len(unknown)} tasks are not among these, such as {min(unknown)}")

    async def main() -> None:
        async with open_http() as http, source.running(output, http) as runner:
            scoring = ScoringQueue(output, runner)
            job = scoring.score_all(tasks, output.models())
            await run_polling(job, lambda: callbacks.on_progress(scoring.progress()))

    with output.claimed():
        output.update_index({}, {task.id: task.category for task in tasks})
        asyncio.run(main())
        return write_report(output, settings.tensorboard)
