"""`evaluate`."""

import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

from sparring.api.arguments import (
    PathLike,
    llm_definitions,
    model_list,
    path_list,
    reported,
    setting_changes,
    text,
)
from sparring.config.setting_tables import table_of
from sparring.errors import StoppedError
from sparring.runtime.concurrency import POLL_SECONDS
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import tell
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.extra import require_llm_extra
from sparring.sweep.file_errors import explaining_file_errors
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import read_settings

if TYPE_CHECKING:
    from sparring.sweep.report.format import SweepReport

Paths = PathLike | Sequence[PathLike]


def evaluate(
    models: Paths | Mapping[str, PathLike],
    *,
    tasks: PathLike | None = None,
    data: Paths | None = None,
    output: PathLike,
    reward: PathLike | None = None,
    job_config: PathLike | None = None,
    samples: int | None = None,
    pick: bool = False,
    tensorboard: PathLike | None = None,
    llms: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    on_progress: ProgressCallback | None = None,
) -> "SweepReport":
    """Sweep LLM checkpoints over a bundle (`tasks`) or a verl job's rows (`data`).

    Returns the report, as `sparring eval run --json` prints it. A checkpoint that fails is listed
    under its `failures`. `settings` are those of `--set`. An interrupt keeps what is finished,
    and the same call resumes.
    """
    require_llm_extra()
    paths = {"tasks": tasks, "output": output, "reward": reward, "job_config": job_config}
    paths["tensorboard"] = tensorboard
    given: dict[str, Any] = {k: text(k, path) for k, path in paths.items() if path is not None}
    given |= {"models": model_list(models), "llms": llm_definitions(llms), "samples": samples}
    given |= {"data": None if data is None else path_list("data", data), "pick": pick or None}
    layers = [table_of(key, value) for key, value in setting_changes(settings).items()]
    layers.append({key: value for key, value in given.items() if value not in (None, [])})
    with reported("episodes", on_progress) as show:
        return _in_thread(read_settings(os.environ, None, layers), show)


def _in_thread(settings: SweepSettings, show: ProgressCallback) -> "SweepReport":
    """The caller may have an event loop of its own, as a notebook does."""
    from sparring.sweep.plan import plan_sweep
    from sparring.sweep.run import run_sweep

    stopped, done = threading.Event(), 0.0

    def note_progress(share: float) -> None:
        nonlocal done
        done = share
        if stopped.is_set():
            raise StoppedError("stopped")

    def sweep() -> "SweepReport":
        with explaining_file_errors():
            return run_sweep(plan_sweep(settings), Callbacks(tell, note_progress))

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(sweep)
        try:
            while not wait([future], POLL_SECONDS).done:
                show(done)
            return future.result()
        finally:
            stopped.set()
