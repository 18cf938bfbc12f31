"""The options of the commands that train: `train`, `status` and `experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sparring_cli.options import (
    Assignments,
    EngineDefinitions,
    Form,
    Json,
    Learners,
    LlmDefinitions,
    LogFormat,
    Model,
    Output,
    Seed,
)


def train(
    preset: Annotated[
        str,
        Argument(
            help="xiangqi, connect_four, holdem-search, holdem-blueprint, holdem, leduc, kuhn, "
            "xiangqi-gpu, xiangqi-sparse-gpu, holdem-gpu, holdem-botzone, or a .toml file."
        ),
    ],
    run: Annotated[Path | None, Option(help="The run folder.  [default: runs/PRESET]")] = None,
    minutes: Annotated[
        float | None, Option(help="Wall time, before a final fit and rating.")
    ] = None,
    samples: Annotated[int | None, Option(min=1, help="Stop once the run has this many.")] = None,
    selfplay: Annotated[
        int | None, Option(help="Selfplay replicas; 0 lasts for this call.")
    ] = None,
    learners: Learners = None,
    seed: Seed = None,
    assignments: Assignments = None,
    model: Model = None,
    engines: EngineDefinitions = None,
    llms: LlmDefinitions = None,
    redis: Annotated[str | None, Option(help="A Redis to use instead of starting one.")] = None,
    port: Annotated[
        int,
        Option(min=0, max=65533, help="Of inference; then learner, evaluator. 0 picks free ones."),
    ] = 50051,
    metrics_port: Annotated[
        int | None,
        Option(
            min=1,
            max=65000,
            help="Of inference's /metrics; then learner, evaluator and each replica.",
        ),
    ] = None,
    ui_port: Annotated[
        int | None, Option(min=0, max=65535, help="Of the web page.  [default: 8080 if it is free]")
    ] = None,
    log_format: LogFormat = Form.text,
    json: Json = False,
) -> None:
    """Start Redis and the four services, or resume a run. Ctrl-C saves and stops."""
    from sparring.runs.sources import read_overrides
    from sparring.training.launcher.services import Wiring
    from sparring.training.launcher.train import TrainConfig
    from sparring_cli.train import train

    shortcuts = {"seed": seed, "services.replicas": selfplay or None}
    given = {key: value for key, value in shortcuts.items() if value is not None}
    config = TrainConfig(
        overrides=read_overrides(preset, assignments or [], given),
        run=run,
        model=model,
        wiring=Wiring(redis, port, metrics_port, ui_port, log_format, engines or [], llms or []),
        minutes=minutes,
        samples=samples,
        selfplay=selfplay != 0,
        learners=learners,
        to_stderr=json,
    )
    train(config, json)


def status(
    target: Annotated[str, Argument(help="A run folder, or a learner's HOST:PORT.")],
    json: Json = False,
) -> None:
    """Show a run's progress and latest scores."""
    from sparring_cli.status import show_status

    show_status(target, json)


def experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="Variants, seeds and a budget.")],
    output: Output,
    engines: EngineDefinitions = None,
    json: Json = False,
) -> None:
    """Train variants of settings over several seeds, and say which is better. It resumes."""
    from sparring_cli.experiment import run_experiment

    run_experiment(file, output, engines or [], json)
