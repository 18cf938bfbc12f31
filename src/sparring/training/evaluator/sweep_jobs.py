"""Turns a StartSweep request into a sweep, and its report into the job's result."""

import functools
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from sparring.config.setting_tables import parse_assignment
from sparring.errors import InputError, SparringError
from sparring.sweep.allowlist import allowed_path, check_changes
from sparring.sweep.extra import require_llm_extra
from sparring.sweep.report.format import ModelReport
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import read_settings
from sparring.sweep.tasks.bundle import read_bundle
from sparring.v1 import evaluator_pb2 as pb

log = logging.getLogger(__name__)


class SweepJobs:
    def __init__(self, folders: Sequence[Path], config: Path | None) -> None:
        self.folders = [folder.resolve() for folder in folders]
        self._config = config
        if missing := [folder for folder in self.folders if not folder.is_dir()]:
            raise InputError(f"--sweep-folder: there is no folder {missing[0]}")
        if folders or config:
            read_settings(os.environ, config, [])

    def sweep_job(self, request: pb.StartSweepRequest) -> pb.Job:
        self._check(request)
        return pb.Job(sweep=request)

    def do(self, job: pb.Job, on_progress: Callable[[float], None]) -> pb.Job:
        request = job.sweep
        self._check(request)  # a restart may have changed what is allowed
        from sparring.sweep.callbacks import Callbacks
        from sparring.sweep.plan import plan_sweep
        from sparring.sweep.report.tables import verdict
        from sparring.sweep.run import run_sweep

        plan = plan_sweep(self._settings(request))
        report = run_sweep(plan, Callbacks(lambda line: log.info("%s", line), on_progress))
        failures = report["failures"]
        if len(failures) == len(plan.models.ready):
            raise SparringError("; ".join(f"{name}: {why}" for name, why in failures.items()))
        scores = [_score(model, failures.get(model["name"], "")) for model in report["models"]]
        result = pb.SweepResult(
            models=scores,
            best=report["best"] or "",
            verdict=verdict(report),
            floor=report["floor"]["mean_score"],
        )
        return pb.Job(sweep_result=result)

    def _check(self, request: pb.StartSweepRequest) -> None:
        """Makes the checks that are quick enough to run before the job is queued."""
        settings = self._settings(request)
        require_llm_extra()
        from sparring.sweep.models import checked_models

        for checkpoint in checked_models(settings).checkpoints:  # a training job's may be links
            allowed_path(self.folders, str(checkpoint.path), "a model")
        for task in read_bundle(settings.tasks):
            allowed_path(self.folders, str(task.folder), "a task")

    def _settings(self, request: pb.StartSweepRequest) -> SweepSettings:
        if not self.folders:
            raise SparringError("this evaluator takes no sweeps; start it with --sweep-folder")
        if not request.models:
            raise InputError("a sweep needs models, each with a path")
        check_changes(request.set)
        if any("|" in model.name for model in request.models):
            raise InputError("a model's name has letters, digits, '.', '_' and '-' only")
        allowed = functools.partial(allowed_path, self.folders)
        given: dict[str, object] = {
            "tasks": allowed(request.tasks, "tasks"),
            "output": allowed(request.output, "output"),
            "models": [f"{m.name}|{allowed(m.path, 'a model')}" for m in request.models],
            "replace_other": request.overwrite,
            "score": not request.no_score,
            "watch": False,  # a job must end
        }
        if request.samples:
            given["samples"] = request.samples
        return read_settings(os.environ, self._config, [given, *map(parse_assignment, request.set)])


def _score(model: ModelReport, failure: str) -> pb.SweepScore:
    return pb.SweepScore(
        name=model["name"],
        mean_score=model["mean_score"],
        interval=model["interval"],
        scored=model["scored"],
        unscored=model["unscored"],
        error=failure,
    )
