"""`sparring eval`: the options of its commands."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from sparring_cli.options import Json

Tasks = Annotated[str | None, Option(metavar="BUNDLE", help="[variable: BASE_TASKS]")]
Data = Annotated[
    list[str] | None,
    Option(metavar="FILE...", help="verl's rows, as parquet, JSON or JSONL, in place of --tasks."),
]
Reward = Annotated[
    str | None, Option(metavar="FILE.py[:NAME]", help="Of the rows.  [default: verl's own]")
]
JobConfig = Annotated[
    str | None, Option(metavar="FILE.yaml", help="A verl job's saved settings; flags win over it.")
]
Servers = Annotated[
    list[str] | None,
    Option(
        "--allow-server", metavar="HOST:PORT", help="That the reward or tools call; repeatable."
    ),
]
Tensorboard = Annotated[
    str | None, Option(metavar="DIR", help="A job's TensorBoard folder, to add the scores to.")
]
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
Python = Annotated[
    str | None, Option(metavar="PATH", help="The interpreter of task code, or of the verl job.")
]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings; flags win over it.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]

app = typer.Typer(help="Sweep LLM checkpoints over tasks, and pick the best.", no_args_is_help=True)


class TakesData(TyperCommand):
    """`--data` takes several files, as a shell's pattern gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            if words[-2:-1] == ["--data"] and not word.startswith("-"):
                words.append("--data")
            words.append(word)
        return super().parse_args(ctx, words)


@app.command(cls=TakesData)
def run(
    tasks: Tasks = None,
    data: Data = None,
    reward: Reward = None,
    job_config: JobConfig = None,
    servers: Servers = None,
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
    tensorboard: Tensorboard = None,
    pick: Annotated[
        bool, Option("--pick", help="Find the best with few episodes, and score it on fresh ones.")
    ] = False,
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


@app.command(cls=TakesData)
def check(
    tasks: Tasks = None,
    data: Data = None,
    reward: Reward = None,
    job_config: JobConfig = None,
    servers: Servers = None,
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


@app.command(cls=TakesData)
def audit(
    tasks: Tasks = None,
    data: Data = None,
    reward: Reward = None,
    job_config: JobConfig = None,
    servers: Servers = None,
    output: Output = None,
    models: Models = None,
    model_list: ModelList = None,
    llms: Llms = None,
    samples: Samples = None,
    python: Python = None,
    config: Config = None,
    changes: Changes = None,
    json: Json = False,
) -> None:
    """Say which samples are whole; exit 1 if any is missing or damaged."""
    _do("audit", locals())


@app.command(cls=TakesData)
def score(
    tasks: Tasks = None,
    data: Data = None,
    reward: Reward = None,
    job_config: JobConfig = None,
    servers: Servers = None,
    output: Output = None,
    sandbox: Sandbox = None,
    python: Python = None,
    config: Config = None,
    changes: Changes = None,
    json: Json = False,
) -> None:
    """Score every saved sample again, the old script's too, and report."""
    _do("score", locals())


@app.command()
def report(
    output: Output = None,
    tensorboard: Tensorboard = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show the scores, and write them as JSON, CSV and HTML."""
    _do("report", locals())


@app.command()
def compare(
    a: Annotated[str, Argument(help="A checkpoint's name in the report.")],
    b: Annotated[str, Argument(help="Another.")],
    output: Output = None,
    task: Annotated[
        str | None, Option(metavar="ID", help="Show this task's two episodes side by side.")
    ] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List the tasks that A wins and loses against B."""
    _do("compare", locals())


def _do(command: str, options: dict[str, Any]) -> None:
    from sparring.sweep.extra import require_llm_extra

    require_llm_extra()
    from sparring_cli.sweeps import perform

    raise typer.Exit(perform(command, options))
