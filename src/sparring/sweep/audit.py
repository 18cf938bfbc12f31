"""`eval audit`: which samples are complete."""

from collections import Counter
from typing import Any

from sparring.sweep.bundle import Task, read_bundle
from sparring.sweep.checkpoint_list import listed_checkpoints
from sparring.sweep.output import OutputFolder
from sparring.sweep.samples import State, inspect
from sparring.sweep.settings import SweepSettings

LISTED_PROBLEMS = 1000


def audit(settings: SweepSettings) -> dict[str, Any]:
    """Of the checkpoints that are listed, or else of all that the output knows."""
    output, tasks = OutputFolder(settings.output), read_bundle(settings.tasks)
    names = [checkpoint.name for checkpoint in listed_checkpoints(settings)] or output.models()
    asked = settings.samples if "samples" in settings.model_fields_set else None
    models = [
        _audit_model(output, name, tasks, asked or output.expected_samples(name)) for name in names
    ]
    return {
        "complete": all(m["complete"] + m["setup_failed"] == m["expected"] for m in models),
        "models": models,
    }


def _audit_model(output: OutputFolder, name: str, tasks: list[Task], count: int) -> dict[str, Any]:
    tally, problems = Counter[str](), []
    shared = output.index()["models"].get(name, {}).get("fingerprint", {})
    for task in tasks:
        for number in range(count):
            folder = output.sample(name, task.id, number)
            found = inspect(folder).against(shared | {"task": task.digest})
            tally["without_fingerprint"] += found.state == State.COMPLETE and not found.fingerprint
            tally[found.state] += 1
            if found.state != State.COMPLETE:
                problems.append({"sample": folder.name, "state": found.state, "why": found.why})
    counts = {str(key): tally[key] for key in (*State, "without_fingerprint")}
    listed = problems[:LISTED_PROBLEMS]
    return {"name": name, "expected": len(tasks) * count, **counts, "problems": listed}
