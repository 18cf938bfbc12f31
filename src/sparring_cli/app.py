"""The table of commands. Each imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer
from typer import Option

from sparring_cli import eval as sweeps
from sparring_cli import measuring, poker, runs, serve, xiangqi

app = typer.Typer(
    help="Train game-playing agents by self-play, and measure them honestly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(runs.train)
app.command()(runs.status)
app.command()(measuring.match)
app.command()(measuring.tournament)
app.command()(runs.experiment)
app.command()(poker.exploit)
app.command()(poker.export)
app.command()(poker.solve)
app.command()(xiangqi.engine)
app.command()(xiangqi.record)
app.command()(xiangqi.review)
app.command("import")(xiangqi.import_games)
app.command()(serve.ui)
app.command()(serve.health)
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
