"""What is left to do for one model, given what the output folder holds."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sparring.errors import InputError
from sparring.sweep.fingerprints import changes_since, fingerprint, index_entry
from sparring.sweep.games.results import has_result
from sparring.sweep.models import Model
from sparring.sweep.output import STEP, OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.records import SampleSpec
from sparring.sweep.samples import Sample, SampleState, inspect
from sparring.sweep.settings import SweepSettings


@dataclass
class Backlog:
    model: Model
    pending: list[SampleSpec] = field(default_factory=list)
    kept: int = 0
    unfingerprinted: int = 0
    lacks_games: bool = False
    superseded: dict[Path, Path] = field(default_factory=dict)  # where each such sample is to go


@dataclass(frozen=True)
class Share:
    """Some of a model's samples."""

    tasks: Sequence[int]  # their places in the plan
    numbers: range
    with_stored: bool = False  # and any other that is on disk, which the report would mix in


def find_backlog(
    plan: Plan, model: Model, output: OutputFolder, share: Share | None, *, supersedes: bool
) -> Backlog:
    """Without a `share`: of every task, and with any samples beyond those asked for, which the
    report would otherwise mix in.

    If the model `supersedes` what had its name, the samples of other weights are run again.
    """
    name, backlog = model.name, Backlog(model)
    changes = changes_since(plan, output.index()["models"].get(name, {}))
    if share is None:
        count = max(plan.settings.samples, output.samples_on_disk(name))
        share = Share(range(len(plan.tasks)), range(count))
    parent, unknown = output.path / name / STEP, dict[str, str]()
    shared = functools.cache(lambda: fingerprint(plan, model, output))
    for index, number in _places(plan, name, output, share):
        task = plan.tasks[index]
        folder = output.sample(name, task.id, number)
        found = inspect(folder)
        if supersedes and found.fingerprint and found.is_of_other_checkpoint(shared()):
            kept_in = output.superseded(name, found.fingerprint["weights"])
            backlog.superseded[folder] = kept_in / folder.name
            found = Sample(SampleState.MISSING)
        if found.fingerprint:
            found = found.against(shared() | {"task": task.digest})
        if _must_run(plan.settings, found, folder, changes):
            backlog.pending.append(SampleSpec(task, index, number, parent, unknown))
        else:
            backlog.kept += 1
            if not found.fingerprint:
                backlog.unfingerprinted += 1
    backlog.lacks_games = _lacks_games(plan, model, output)
    return backlog


def _places(plan: Plan, name: str, output: OutputFolder, share: Share) -> Iterable[tuple[int, int]]:
    asked = itertools.product(share.tasks, share.numbers)
    if not share.with_stored:
        return asked
    indices = {task.id: index for index, task in enumerate(plan.tasks)}
    stored = ((indices[task], n) for task, n, _ in output.each_sample(name) if task in indices)
    return sorted({*asked, *stored})


def _lacks_games(plan: Plan, model: Model, output: OutputFolder) -> bool:
    if not plan.games:
        return False
    if not output.games(model.name, "").is_dir():  # so the weights need not be read yet
        return True
    key = index_entry(plan, model, output)["games"]
    return not has_result(output.games(model.name, key))


def _must_run(settings: SweepSettings, found: Sample, folder: Path, changes: str) -> bool:
    if found.state in (SampleState.MISSING, SampleState.SETUP_FAILED):
        return True
    if found.state == SampleState.DAMAGED or not settings.resume:
        if not settings.overwrite:
            what = f"is damaged ({found.why})" if settings.resume else "exists, resuming is off,"
            raise InputError(f"{folder} {what} and OVERWRITE_OUTPUT is off")
        return True
    if found.state == SampleState.OUTDATED and not settings.replace_other:
        why = f"{found.why} ({changes})" if changes else found.why
        raise InputError(
            f"{folder} was {why}. Choose another name or --output, "
            "or give --overwrite to redo every such sample"
        )
    return found.state == SampleState.OUTDATED
