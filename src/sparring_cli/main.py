"""The `sparring` command. Each subcommand imports what it needs, so that `--help` is quick."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sparring.errors import InputError, SparringError
from sparring_cli import serve
from sparring_cli.options import Assignments, EngineDefinitions, Json, Model, Seed

# The processes share the cores between them, and small matrices gain nothing from threads.
QUIET_LIBRARIES = {"OMP_NUM_THREADS": "1", "GRPC_VERBOSITY": "NONE"}

app = typer.Typer(
    help="Train game-playing agents by self-play, and measure them honestly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(serve.app, name="serve")


@app.command()
def train(
    preset: Annotated[str, Argument(help="xiangqi, xiangqi-gpu, connect_four, or a .toml file.")],
    run: Annotated[Path | None, Option(help="The run folder.  [default: runs/PRESET]")] = None,
    minutes: Annotated[float | None, Option(help="Stop after this much wall time.")] = None,
    samples: Annotated[int | None, Option(min=1, help="Stop once the run has this many.")] = None,
    selfplay: Annotated[int | None, Option(help="Selfplay replicas.")] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    model: Model = None,
    engines: EngineDefinitions = None,
    redis: Annotated[str | None, Option(help="A Redis to use instead of starting one.")] = None,
    port: Annotated[
        int,
        Option(min=0, max=65533, help="Of inference; then learner, evaluator. 0 picks free ones."),
    ] = 50051,
    json: Json = False,
) -> None:
    """Start Redis and the four services, or resume a run. Ctrl-C saves and stops."""
    from sparring_cli.train import Orders, train

    shortcuts = {"seed": seed, "services.replicas": selfplay}
    changes = [*(assignments or []), *(f"{k}={v}" for k, v in shortcuts.items() if v is not None)]
    train(Orders(preset, changes, run, model, engines or [], redis, port, minutes, samples), json)


@app.command()
def status(
    target: Annotated[str, Argument(help="A run folder, or a learner's HOST:PORT.")],
    json: Json = False,
) -> None:
    """Show a run's progress and latest scores."""
    from sparring_cli.status import show_status

    show_status(target, json)


@app.command()
def match(
    a: Annotated[str, Argument(help="RUN, RUN:best, a checkpoint, random, greedy or an engine.")],
    b: Annotated[str, Argument(help="The same, such as fairy-stockfish:skill=0,depth=1.")],
    games: Annotated[int, Option(min=1, max=10_000)] = 100,
    simulations: Annotated[int, Option(min=1, max=20_000, help="A move, for networks.")] = 64,
    seed: Annotated[int, Option(min=0, help="Of the openings and the baselines.")] = 0,
    game: Annotated[str | None, Option(help="Where neither player says which.")] = None,
    engines: EngineDefinitions = None,
    json: Json = False,
) -> None:
    """Play A against B from paired openings; give the score and Elo with intervals."""
    from sparring_cli.match import Fixture, run_match

    run_match(Fixture(a, b, games, simulations, seed, game, engines or []), json)


@app.command()
def engine(run: Annotated[str, Argument(help="RUN, RUN:best or a checkpoint.")]) -> None:
    """Be a Xiangqi engine on standard input and output (UCCI or UCI)."""
    from sparring_cli.engine import run_engine

    run_engine(run)


@app.command()
def record(
    file: Annotated[Path, Argument(help="PGN with ICCS moves.")], json: Json = False
) -> None:
    """Read Xiangqi games, check their moves and judge their final positions."""
    from sparring_cli.record import show_records

    show_records(file, json)


@app.command()
def health(address: Annotated[str, Argument(help="A service's HOST:PORT.")]) -> None:
    """Exit 0 if the service is serving, and 1 if not."""
    from sparring.rpc.channel import is_healthy

    if not is_healthy(address):
        raise SparringError(f"{address} is not serving")


def main() -> None:
    for name, value in QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    try:
        app(prog_name="sparring")
    except (SparringError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
