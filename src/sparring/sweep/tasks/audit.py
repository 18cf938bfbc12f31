"""`eval audit`: which samples are complete."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from sparring.sweep.checkpoint_list import listed_checkpoints, names_of
from sparring.sweep.output import OutputFolder
from sparring.sweep.samples import SampleState, inspect
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.reading import read_tasks
from sparring.sweep.tasks.source import Task
from sparring.sweep.training_job import TrainingJob

LISTED_PROBLEMS = 1000


class SampleProblem(TypedDict):
    sample: str  # its folder's name
    state: SampleState
    why: str


class ModelAudit(TypedDict):
    """Counts of samples. Those of the five states add up to `expected`."""

    name: str
    expected: int
    complete: int
    setup_failed: int
    missing: int
    damaged: int
    outdated: int
    without_fingerprint: int  # of the complete ones
    problems: list[SampleProblem]  # the first LISTED_PROBLEMS


class Audit(TypedDict):
    complete: bool
    models: list[ModelAudit]
    skipped: dict[str, str]  # why, of a training job's steps that `eval run` would skip


def audit(settings: SweepSettings) -> Audit:
    """Of the checkpoints that are listed, or else of all that the output knows."""
    output, tasks = OutputFolder(settings.output), read_tasks(settings)
    listed, skipped = listed_checkpoints(settings), dict[str, str]()
    for job in (model for model in listed if isinstance(model, TrainingJob)):
        skipped |= job.checkpoints(settings.vllm)[1]
    skipped = {name: why for name, why in skipped.items() if not output.samples_of(name)}
    names = [name for name in names_of(listed) if name not in skipped] or output.models()
    asked = settings.samples if "samples" in settings.model_fields_set else None
    models = [
        _audit_model(output, name, tasks, asked or output.expected_samples(name)) for name in names
    ]
    return {
        "complete": all(m["complete"] + m["setup_failed"] == m["expected"] for m in models),
        "models": models,
        "skipped": skipped,
    }


def _audit_model(output: OutputFolder, name: str, tasks: Sequence[Task], count: int) -> ModelAudit:
    tally, problems = Counter[str](), list[SampleProblem]()
    shared = output.index()["models"].get(name, {}).get("fingerprint", {})
    for task in tasks:
        for number in range(count):
            folder = output.sample(name, task.id, number)
            found = inspect(folder).against(shared | {"task": task.digest})
            tally["without_fingerprint"] += (
                found.state == SampleState.COMPLETE and not found.fingerprint
            )
            tally[found.state] += 1
            if found.state != SampleState.COMPLETE:
                problems.append({"sample": folder.name, "state": found.state, "why": found.why})
    return ModelAudit(
        name=name,
        expected=len(tasks) * count,
        complete=tally[SampleState.COMPLETE],
        setup_failed=tally[SampleState.SETUP_FAILED],
        missing=tally[SampleState.MISSING],
        damaged=tally[SampleState.DAMAGED],
        outdated=tally[SampleState.OUTDATED],
        without_fingerprint=tally["without_fingerprint"],
        problems=problems[:LISTED_PROBLEMS],
    )
