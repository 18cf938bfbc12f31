"""`sparring serve`: one service in the foreground, until SIGTERM, SIGHUP or Ctrl-C."""

import contextlib
import logging
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sparring.errors import InputError, SparringError, StoppedError, described
from sparring.runtime.logs import start_logging
from sparring.runtime.processes.interrupts import on_stop_signals
from sparring.runtime.throughput import keep_freed_memory, wake_without_preempting
from sparring_cli.options import (
    Assignments,
    EngineDefinitions,
    Form,
    Learners,
    LlmDefinitions,
    LogFormat,
    Model,
    Seed,
)

LOCAL_REDIS, LOOPBACK = "redis://127.0.0.1:6379", "127.0.0.1"

Redis = Annotated[str, Option(envvar="SPARRING_REDIS", metavar="URL")]
Host = Annotated[str, Option(envvar="SPARRING_HOST", help="The address to listen on.")]
Port = Annotated[int, Option(envvar="SPARRING_PORT", min=0, max=65535, help="0 picks a free one.")]
RunId = Annotated[
    str | None, Option(envvar="SPARRING_RUN_ID", help="Needed where runs share a Redis.")
]
MetricsPort = Annotated[
    int | None,
    Option(envvar="SPARRING_METRICS_PORT", min=0, max=65535, help="Serve Prometheus's /metrics."),
]

app = typer.Typer(help="Run one service.", no_args_is_help=True)


@contextlib.contextmanager
def until_signalled(service: str, form: Form) -> Iterator[threading.Event]:
    start_logging(service, as_json=form == Form.json)
    keep_freed_memory()
    stop = threading.Event()
    # On a thread, since the interrupted code may hold the event's own lock.
    on_stop_signals(lambda *_: threading.Thread(target=stop.set).start())
    try:
        with contextlib.suppress(StoppedError):
            yield stop
    except Exception as error:
        if form == Form.text:
            raise
        expected = isinstance(error, SparringError | OSError)
        logging.error("%s", described(error), exc_info=not expected)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


@app.command()
def inference(
    redis: Redis = LOCAL_REDIS,
    host: Host = LOOPBACK,
    port: Port = 50051,
    run_id: RunId = None,
    metrics_port: MetricsPort = None,
    log_format: LogFormat = Form.text,
) -> None:
    """Serve the newest weights."""
    wake_without_preempting()
    with until_signalled("inference", log_format) as stop:
        from sparring.runtime.rpc.listener import Listener
        from sparring_inference.service import serve

        serve(Listener(host, port, metrics_port), redis, run_id, stop)


@app.command()
def selfplay(
    inference: Annotated[
        str,
        Option(envvar="SPARRING_INFERENCE", metavar="HOST:PORT", help="Or IPV4:PORT,IPV4:PORT."),
    ] = f"{LOOPBACK}:50051",
    redis: Redis = LOCAL_REDIS,
    host: Host = LOOPBACK,
    port: Port = 0,
    run_id: RunId = None,
    metrics_port: MetricsPort = None,
    log_format: LogFormat = Form.text,
) -> None:
    """Play games and stream them to Redis."""
    wake_without_preempting()
    with until_signalled("selfplay", log_format) as stop:
        from sparring.runtime.rpc.listener import Listener
        from sparring_selfplay.service import serve

        serve(Listener(host, port, metrics_port), redis, run_id, inference, stop)


@app.command()
def learner(
    run: Annotated[Path, Option(envvar="SPARRING_RUN", help="The run folder.")],
    preset: Annotated[
        str | None,
        Argument(envvar="SPARRING_PRESET", help="A preset or a .toml file; optional on resume."),
    ] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    model: Model = None,
    learners: Learners = None,
    redis: Redis = LOCAL_REDIS,
    host: Host = LOOPBACK,
    port: Port = 50052,
    metrics_port: MetricsPort = None,
    log_format: LogFormat = Form.text,
) -> None:
    """Own a run: train, publish weights and write checkpoints."""
    from sparring.training.learner import ranks

    group = ranks.join()  # before the signal handlers, which could not end a wait for the others
    with until_signalled("learner", log_format) as stop:
        if group and group.rank:
            return ranks.follow(group)
        from sparring.runs.folder import RunFolder
        from sparring.runs.sources import read_overrides
        from sparring.runtime.rpc.listener import Listener
        from sparring_learner.service import serve

        changes = [*(assignments or []), *([f"seed={seed}"] if seed is not None else [])]
        folder = RunFolder(run)
        plan = folder.plan(read_overrides(preset, changes), model)
        if not group and learners and learners > 1:
            return ranks.launch(plan.settings, learners, sys.argv[1:], stop)
        with ranks.leading(group, plan.settings):
            return serve(Listener(host, port, metrics_port), redis, folder, plan, stop, group)


@app.command()
def evaluator(
    folder: Annotated[
        Path, Option(envvar="SPARRING_FOLDER", help="For its jobs, ratings and models.")
    ],
    engines: EngineDefinitions = None,
    llms: LlmDefinitions = None,
    sweep_folders: Annotated[
        list[Path] | None,
        Option(
            "--sweep-folder",
            envvar="SPARRING_SWEEP_FOLDER",
            help="StartSweep may name paths in it; repeatable.",
        ),
    ] = None,
    sweep_config: Annotated[
        Path | None,
        Option(envvar="SPARRING_SWEEP_CONFIG", metavar="FILE.toml", help="Settings of sweeps."),
    ] = None,
    redis: Redis = LOCAL_REDIS,
    host: Host = LOOPBACK,
    port: Port = 50053,
    run_id: RunId = None,
    metrics_port: MetricsPort = None,
    log_format: LogFormat = Form.text,
) -> None:
    """Rate new weights, and play matches and run sweeps on request."""
    with until_signalled("evaluator", log_format) as stop:
        from sparring.llm.chat_model import find_llms
        from sparring.players.registry import find_engines
        from sparring.runtime.rpc.listener import Listener
        from sparring_evaluator.service import EvaluatorConfig, serve
        from sparring_evaluator.sweep_requests import SweepHandler

        sweeps = SweepHandler(sweep_folders or [], sweep_config)
        config = EvaluatorConfig(folder, find_engines(engines or []), find_llms(llms or []), sweeps)
        serve(Listener(host, port, metrics_port), redis, run_id, config, stop)
