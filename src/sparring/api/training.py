"""`train`."""

import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.api.arguments import (
    EngineCommands,
    PathLike,
    engine_definitions,
    number,
    setting_changes,
    text,
    whole_number,
)
from sparring.api.results import TrainResult
from sparring.errors import InputError
from sparring.runs.sources import read_overrides
from sparring.runs.status import status_json
from sparring.training.launcher.metrics_feed import OnMetrics
from sparring.training.launcher.services import Wiring
from sparring.training.launcher.train import TrainConfig, run_training


def train(
    preset: PathLike,
    *,
    run: PathLike | None = None,
    minutes: float | None = None,
    samples: int | None = None,
    settings: Mapping[str, Any] | None = None,
    model: PathLike | None = None,
    selfplay: int | None = None,
    learners: int | None = None,
    engines: EngineCommands | None = None,
    redis: str | None = None,
    port: int = 0,
    progress: bool = True,
    on_metrics: OnMetrics | None = None,
) -> TrainResult:
    """Start or resume a run, as `sparring train` does, and return once it is saved.

    `preset` may be a TOML file. `settings` changes it, as in `{"training.batch_size": 256}` or
    `{"training": {"batch_size": 256}}`. With no limit, it runs until it is interrupted. An
    interrupt saves the run and returns, with `interrupted` set; a second one ends the services
    at once and raises `KeyboardInterrupt`.

    `on_metrics` is called with a dictionary of numbers for each new version. If it raises, the run
    is saved first.
    """
    if on_metrics is not None and not callable(on_metrics):
        raise InputError(f"on_metrics must be a function, not {type(on_metrics).__name__}")
    changes = setting_changes(settings)
    replicas = None if selfplay is None else whole_number("selfplay", selfplay, 0)
    if replicas:
        changes["services.replicas"] = replicas
    port = whole_number("port", port, 0, 65533)
    config = TrainConfig(
        overrides=read_overrides(text("preset", preset), values=changes),
        run=None if run is None else Path(text("run", run)),
        model=None if model is None else text("model", model),
        wiring=Wiring(redis=redis, port=port, engines=engine_definitions(engines)),
        minutes=None if minutes is None else number("minutes", minutes),
        samples=None if samples is None else whole_number("samples", samples, 1),
        selfplay=replicas != 0,
        learners=None if learners is None else whole_number("learners", learners, 1, 64),
        quiet=not progress,
        on_metrics=on_metrics,
    )
    ended = run_training(config)
    if ended.stop_signal not in (0, signal.SIGINT):  # that was meant for the whole program
        signal.raise_signal(ended.stop_signal)
    status = status_json(ended.status)
    shown = {
        key: status[key] for key in ("run_id", "game", "version", "samples", "metrics", "rating")
    }
    return TrainResult(run=str(ended.folder.path), interrupted=bool(ended.stop_signal), **shown)
