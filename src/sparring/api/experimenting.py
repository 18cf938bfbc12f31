"""`experiment`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sparring.api.arguments import EngineCommands, PathLike, engine_definitions, text
from sparring.experiments.experiment import Experiment
from sparring.experiments.results import ExperimentResult
from sparring.runtime.progress import ProgressCallback, ignore_progress
from sparring.runtime.progress_bar import progress_bar, tell


def experiment(
    file: PathLike,
    *,
    output: PathLike,
    engines: EngineCommands | None = None,
    progress: bool = True,
) -> ExperimentResult:
    """Train each variant of an experiment's TOML file with each seed, and compare the variants.

    Everything is kept in the folder `output`, and a later call does only what it lacks. An
    interrupt saves the run that is being trained, and raises `KeyboardInterrupt`.
    """
    paths = Path(text("file", file)), Path(text("output", output))
    planned = Experiment(*paths, engine_definitions(engines))
    for warning in planned.warnings:
        tell(warning)
    return planned.run(_shown if progress else lambda _: contextlib.nullcontext(ignore_progress))


@contextlib.contextmanager
def _shown(stage: str) -> Iterator[ProgressCallback]:
    tell(stage)
    with progress_bar("done") as report:
        yield report
