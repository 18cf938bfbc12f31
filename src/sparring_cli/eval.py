"""`sparring eval`: the options of its five commands."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from sparring_cli.options import Json

Tasks = Annotated[str | None, Option(metavar="BUNDLE", help="[variable: BASE_TASKS]")]
Output = Annotated[str | None, Option(metavar="DIR", help="[variable: OUTPUT_ROOT]")]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="NAME=PATH",
        help="A checkpoint, a verl job's folder, org/repo[@revision] or LLM:model=ID; repeatable.",
    ),
]
Llms = Annotated[
    list[str] | None,
    Option(
        "--llm",
        metavar="LLM=URL",
        envvar="SPARRING_LLM",
        help="A chat-completions server, for a reference row.",
    ),
]
ModelList = Annotated[str | None, Option(metavar="FILE", help="With a name|path on each line.")]
Samples = Annotated[int | None, Option(help="Of each task.  [variable: N_RESP_PER_PROMPT]")]
Endpoints = Annotated[
    list[str] | None,
    Option("--endpoint", metavar="URL", help="A server that is up, ending in /v1; repeatable."),
]
Launch = Annotated[str | None, Option(metavar="COMMAND", help="[default: vllm serve]")]
Swap = Annotated[
    bool | None,
    Option("--swap/--no-swap", help="Swap weights into a running vLLM; do not restart it."),
]
Sandbox = Annotated[str | None, Option(metavar="auto|bubblewrap|landlock|off")]
Python = Annotated[str | None, Option(metavar="PATH", help="The interpreter of task code.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings; flags win over it.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]

app = typer.Typer(help="Sweep LLM checkpoints over tool-use tasks.", no_args_is_help=True)


@app.command()
def run(
    tasks: Tasks = None,
    output: Output = None,
    models: Models = None,
    model_list: ModelList = None,
    llms: Llms = None,
    samples: Samples = None,
    endpoints: Endpoints = None,
    launch: Launch = None,
    swap: Swap = None,
    sandbox: Sandbox = None,
    python: Python = None,
    watch: Annotated[
        bool, Option("--watch", help="Go on with each checkpoint that a verl job saves.")
    ] = False,
    no_score: Annotated[bool, Option("--no-score", help="Leave that to `eval score`.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Redo samples that have another fingerprint.")
    ] = False,
    validate_only: Annotated[
        bool, Option("--validate-only", help="Check the checkpoints and stop.")
    ] = False,
    config: Config = None,
    changes: Changes = None,
    json: Json = False,
) -> None:
    """Run every task on every checkpoint, score and report. The same command resumes."""
    _do("run", locals())


@app.command()
def check(
    tasks: Tasks = None,
    models: Models = None,
    model_list: ModelList = None,
    llms: Llms = None,
    endpoints: Endpoints = None,
    launch: Launch = None,
    swap: Swap = None,
    sandbox: Sandbox = None,
    python: Python = None,
    against: Annotated[
        Path | None,
        Option(metavar="TRAJECTORY", help="Instead, compare our tokens with what training saved."),
    ] = None,
    config: Config = None,
    changes: Changes = None,
    json: Json = False,
) -> None:
    """Try everything that can fail before any GPU time; exit 1 if a task would go unscored."""
    _do("check", locals())


@app.command()
def audit(
    tasks: Tasks = None,
    output: Output = None,
    models: Models = None,
    model_list: ModelList = None,
    llms: Llms = None,
    samples: Samples = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Say which samples are whole; exit 1 if any is missing or damaged."""
    _do("audit", locals())


@app.command()
def score(
    tasks: Tasks = None,
    output: Output = None,
    sandbox: Sandbox = None,
    python: Python = None,
    config: Config = None,
    changes: Changes = None,
    json: Json = False,
) -> None:
    """Run the verifiers on every saved workspace, the old script's too, and report."""
    _do("score", locals())


@app.command()
def report(output: Output = None, config: Config = None, json: Json = False) -> None:
    """Show the scores, and write them as JSON, CSV and HTML."""
    _do("report", locals())


def _do(command: str, options: dict[str, Any]) -> None:
    from sparring.sweep.extra import require_llm_extra

    require_llm_extra()
    from sparring_cli.sweeps import perform

    raise typer.Exit(perform(command, options))
