"""A sweep's figures by training step, as TensorBoard's event files."""

import contextlib
import re
import time
from collections import defaultdict
from pathlib import Path

from sparring.errors import InputError
from sparring.sweep.report.curves import behaviour_curves, game_curves, score_curve
from sparring.sweep.report.format import ModelReport, SweepReport

FOLDER, SUFFIX = "tensorboard", ".sparring"


def beside_job(folder: str, output: Path) -> Path:
    """A run of its own, which TensorBoard draws with the job's."""
    if not (path := Path(folder).expanduser()).is_dir():
        raise InputError(f"--tensorboard: there is no folder {path}")
    return path / f"sparring-{output.name}"


def write_events(report: SweepReport, folder: Path) -> None:
    """Anew each time, since a step's score may change. Each job is a run."""
    jobs = defaultdict[str, list[ModelReport]](list)
    for model in report["models"]:
        if model["step"] is not None and model["token_exact"]:
            jobs[_job_of(model)].append(model)
    earlier = list(folder.glob(f"*/events.out.tfevents.*{SUFFIX}"))
    for job, models in jobs.items():
        (folder / job).mkdir(parents=True, exist_ok=True)
        _write_run(report, models, folder / job)
    for file in earlier:
        file.unlink(missing_ok=True)


def _job_of(model: ModelReport) -> str:
    """Its name without its step."""
    return re.sub(rf"0*{model['step']}(?!.*\d)", "", model["name"]).strip("._-") or "steps"


def _write_run(report: SweepReport, models: list[ModelReport], folder: Path) -> None:
    from tensorboardX.event_file_writer import EventsWriter  # here, because it imports torch
    from tensorboardX.proto.event_pb2 import Event

    # TensorBoard reads a folder's files in the order of their names.
    writer = EventsWriter(str(folder / "events"), f".{time.time_ns()}{SUFFIX}")
    with contextlib.closing(writer):
        for model in sorted(models, key=lambda model: model["step"] or 0):
            event = Event(wall_time=time.time(), step=model["step"])
            for tag, value in _scalars(report, model).items():
                event.summary.value.add(tag=tag.encode(errors="replace"), simple_value=value)
            writer.write_event(event)


def _scalars(report: SweepReport, model: ModelReport) -> dict[str, float]:
    curves = [score_curve(report), *behaviour_curves(report), *game_curves(report)]
    points = {curve["key"]: curve["points"].get(model["name"]) for curve in curves}
    scalars = {f"sparring/{key}": point["value"] for key, point in points.items() if point}
    bounds = ("sparring/mean_score_low", "sparring/mean_score_high")
    scalars |= zip(bounds, model["interval"] or (), strict=False)
    for category, mean in model["categories"].items():
        if mean is not None:
            scalars[f"sparring-categories/{category}"] = mean
    return scalars
