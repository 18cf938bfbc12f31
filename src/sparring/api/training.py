"""`train`."""

import numbers
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.api.arguments import (
    EngineCommands,
    PathLike,
    engine_definitions,
    plain,
    text,
    whole_number,
)
from sparring.api.results import TrainResult
from sparring.errors import InputError
from sparring.runs.sources import read_overrides
from sparring.runs.status import status_json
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
) -> TrainResult:
    """Start or resume a run, as `sparring train` does, and return once it is saved.

    `preset` may be a TOML file. `settings` changes it, as in `{"training.batch_size": 256}` or
    `{"training": {"batch_size": 256}}`. With no limit, it runs until it is interrupted. An
    interrupt saves the run and returns, with `interrupted` set; a second one ends the services
    at once and raises `KeyboardInterrupt`.
    """
    if not isinstance(minutes, numbers.Real | None):
        raise InputError(f"minutes must be a number, not {minutes!r:.60}")
    if not isinstance(settings, Mapping | None):
        raise InputError(f'settings must be a mapping, as in {{"seed": 1}}, not {settings!r:.60}')
    replicas = None if selfplay is None else whole_number("selfplay", selfplay, 0)
    changes = {key: plain(value) for key, value in (settings or {}).items()}
    changes |= {"services.replicas": replicas} if replicas else {}
    port = whole_number("port", port, 0, 65533)
    config = TrainConfig(
        overrides=read_overrides(text("preset", preset), values=changes),
        run=None if run is None else Path(text("run", run)),
        model=None if model is None else text("model", model),
        wiring=Wiring(redis=redis, port=port, engines=engine_definitions(engines)),
        minutes=None if minutes is None else float(minutes),
        samples=None if samples is None else whole_number("samples", samples, 1),
        selfplay=replicas != 0,
        learners=None if learners is None else whole_number("learners", learners, 1, 64),
        quiet=not progress,
    )
    ended = run_training(config)
    if ended.stop_signal not in (0, signal.SIGINT):  # that was meant for the whole program
        signal.raise_signal(ended.stop_signal)
    status = status_json(ended.status)
    shown = {
        key: status[key] for key in ("run_id", "game", "version", "samples", "metrics", "rating")
    }
    return TrainResult(run=str(ended.folder.path), interrupted=bool(ended.stop_signal), **shown)
