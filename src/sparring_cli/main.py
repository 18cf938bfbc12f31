"""The `sparring` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import contextlib
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sparring.errors import InputError, SparringError, described
from sparring.runtime.processes.environment import set_defaults
from sparring_cli import eval as sweeps
from sparring_cli import poker, serve
from sparring_cli.command_line import hide_password
from sparring_cli.options import (
    Assignments,
    Book,
    BookPlies,
    Clock,
    Encoding,
    EngineDefinitions,
    Form,
    Game,
    Json,
    Judge,
    Kept,
    Learners,
    LlmDefinitions,
    LogFormat,
    Model,
    MoveTimeout,
    Output,
    Ranks,
    Seed,
    Simulations,
    Workers,
)
from sparring_cli.streams import protect_output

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
app.add_typer(sweeps.app, name="eval")
app.add_typer(poker.bots, name="bot")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sparring {version('sparring')}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show it and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def train(
    preset: Annotated[
        str,
        Argument(
            help="xiangqi, connect_four, holdem-blueprint, holdem, leduc, kuhn, xiangqi-gpu, "
            "holdem-gpu, holdem-botzone, or a .toml file."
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
    a: Annotated[
        str, Argument(help="RUN, RUN:best, RUN:v13, a checkpoint, a baseline, an engine or an LLM.")
    ],
    b: Annotated[str, Argument(help="The same, as greedy, equity or fairy-stockfish:depth=1.")],
    games: Annotated[
        int | None,
        Option(
            min=1,
            help="[default: 100, or 100,000 hands; fewer with search or an LLM]",
        ),
    ] = None,
    simulations: Simulations = 64,
    seed: Annotated[int, Option(min=0, help="Of the openings, deals and baselines.")] = 0,
    game: Game = None,
    engines: EngineDefinitions = None,
    llms: LlmDefinitions = None,
    judge: Judge = None,
    output: Kept = None,
    phh: Annotated[
        Path | None, Option(metavar="FILE.phhs", help="Add hold'em hands to it, as PHH.")
    ] = None,
    pgn: Annotated[Path | None, Option(metavar="FILE.pgn", help="Add Xiangqi games to it.")] = None,
    sprt: Annotated[
        str | None,
        Option(metavar="ELO0,ELO1", help="Stop once A is known to be ELO0, or else ELO1, above B."),
    ] = None,
    clock: Clock = None,
    book: Book = None,
    book_plies: BookPlies = 20,
    move_timeout: MoveTimeout = 60,
    workers: Workers = None,
    aivat: Annotated[
        bool | None,
        Option(help="Hold'em: a narrower interval, but slower.  [default: if a player searches]"),
    ] = None,
    json: Json = False,
) -> None:
    """Play A against B, each opening or deal from both sides; give the result with its interval."""
    from sparring_cli.match import run_match

    how = {"games": games, "simulations": simulations, "seed": seed, "move_timeout": move_timeout}
    board = {"sprt": sprt, "clock": clock, "book": book, "book_plies": book_plies, "judge": judge}
    more = {"game": game, "aivat": aivat, "workers": workers, "pgn": pgn, "phh": phh}
    run_match(a, b, engines or [], llms or [], output, json, **how, **board, **more)


@app.command()
def tournament(
    players: Annotated[list[str], Argument(help="Two or more, each as in match.")],
    output: Output,
    game: Game = None,
    games: Annotated[
        int | None, Option(min=1, help="For each pair.  [default: 100, or in poker 10,000 hands]")
    ] = None,
    gauntlet: Annotated[
        bool, Option("--gauntlet", help="Only the first player meets the others.")
    ] = False,
    anchor: Annotated[
        str | None, Option(metavar="PLAYER", help="Who is at 0 Elo.  [default: the first]")
    ] = None,
    simulations: Simulations = 64,
    seed: Annotated[int, Option(min=0, help="Of the openings, deals and baselines.")] = 0,
    engines: EngineDefinitions = None,
    llms: LlmDefinitions = None,
    judge: Judge = None,
    clock: Clock = None,
    book: Book = None,
    book_plies: BookPlies = 20,
    move_timeout: MoveTimeout = 60,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Play each pair of players over all cores, and rate them in one fit. It resumes."""
    from sparring_cli.match import run_tournament

    who = {"game": game, "gauntlet": gauntlet, "anchor": anchor, "workers": workers}
    how = {"games": games, "simulations": simulations, "seed": seed, "move_timeout": move_timeout}
    more = {"book": book, "book_plies": book_plies, "clock": clock, "judge": judge}
    run_tournament(players, output, engines or [], llms or [], json, **who, **how, **more)


@app.command()
def experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="Variants, seeds and a budget.")],
    output: Output,
    engines: EngineDefinitions = None,
    json: Json = False,
) -> None:
    """Train variants of settings over several seeds, and say which is better. It resumes."""
    from sparring_cli.experiment import run_experiment

    run_experiment(file, output, engines or [], json)


app.command()(poker.exploit)
app.command()(poker.export)
app.command()(poker.solve)


@app.command()
def engine(run: Annotated[str, Argument(help="RUN, RUN:best, RUN:v13 or a checkpoint.")]) -> None:
    """Be a Xiangqi engine on standard input and output (UCCI or UCI)."""
    from sparring.xiangqi.uci.session import run_engine

    run_engine(run)


@app.command()
def record(
    file: Annotated[Path, Argument(help="PGN, pasted text, DhtmlXQ, XQF, CBR or CBL.")],
    notation: Annotated[
        str, Option(metavar="iccs|wxf|chinese", help="To show and write.")
    ] = "iccs",
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the main lines as PGN in UTF-8.")
    ] = None,
    ranks: Ranks = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Read Xiangqi games, check their moves and judge their final positions."""
    from sparring_cli.record import show_records

    show_records(file, notation.lower(), output, json, ranks, encoding and encoding.lower())


@app.command("import")
def import_games(
    paths: Annotated[
        list[Path], Argument(help="Records, folders of them, or ChineseChessZero data sets.")
    ],
    run: Annotated[Path, Option(help="A Xiangqi run, or the folder of a new one.")],
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Leave out the games that are refused, and list them.")
    ] = False,
    ranks: Ranks = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Add Xiangqi games to a run's training data."""
    from sparring_cli.importing import run_import

    run_import(paths, run, skip_bad, json, ranks, encoding and encoding.lower())


@app.command()
def ui(
    folders: Annotated[
        list[Path] | None,
        Argument(
            help="A run, a tournament, a sweep, or folders above them.  [default: runs, or .]"
        ),
    ] = None,
    host: serve.Host = serve.LOOPBACK,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    names: Annotated[
        list[str] | None,
        Option(
            "--allow-host",
            envvar="SPARRING_ALLOW_HOST",
            metavar="NAME",
            help="A name or address, besides localhost, by which browsers reach it; repeatable.",
        ),
    ] = None,
) -> None:
    """Serve the web page: watch runs, play their agents and read sweeps."""
    with serve.until_signalled("ui", Form.text) as stop:
        from sparring.runtime.rpc.listener import Listener
        from sparring_web.site import serving_page

        shown = folders or [Path("runs" if Path("runs").is_dir() else ".")]
        with serving_page(shown, Listener(host, port), names or []) as url:
            print(f"the page is at {url}; Ctrl-C stops it", flush=True)
            stop.wait()


@app.command()
def health(
    address: Annotated[str, Argument(help="A service's HOST:PORT.")],
    alive: Annotated[bool, Option("--alive", help="Even if it is waiting for a run.")] = False,
) -> None:
    """Exit 0 if the service is serving, and 1 if not."""
    from sparring.runtime.rpc.channel import ALIVE, check_health

    check_health(address, ALIVE if alive else "")


def main() -> None:
    hide_password()
    gc.set_threshold(100_000)  # at the default, a quarter of start-up goes on collecting
    atexit.register(gc.freeze)  # and most of the exit
    set_defaults(QUIET_LIBRARIES)
    protect_output()
    try:
        try:
            app(prog_name="sparring")
        finally:
            sys.stdout.flush()
    except (SparringError, OSError, MemoryError) as error:
        print(f"error: {described(error)}", file=sys.stderr)
        with contextlib.suppress(OSError):  # if the output is what failed, not again at the exit
            sys.stdout.close()
        sys.exit(2 if isinstance(error, InputError) else 1)
