"""The options of the Xiangqi commands: `engine`, `record`, `review` and `import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sparring_cli.options import (
    Encoding,
    Json,
    Ranks,
)


def engine(run: Annotated[str, Argument(help="RUN, RUN:best, RUN:v13 or a checkpoint.")]) -> None:
    """Be a Xiangqi engine on standard input and output (UCCI or UCI)."""
    from sparring.xiangqi.uci.session import run_engine

    run_engine(run)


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

    show_records(file, notation.lower(), output, json, ranks, encoding)


def review(
    file: Annotated[Path, Argument(help="PGN, pasted text, DhtmlXQ, XQF, CBR or CBL.")],
    judge: Annotated[
        str, Option(metavar="RUN", help="A Xiangqi run. RUN:movetime=1000 looks deeper.")
    ],
    game: Annotated[
        list[str] | None, Option(metavar="NUMBERS", help="Only these, as in 3, 1,4 or 2-5.")
    ] = None,
    notation: Annotated[str, Option(metavar="iccs|wxf|chinese", help="To show.")] = "iccs",
    ranks: Ranks = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Go through Xiangqi games, and show each mistake with the better line."""
    from sparring_cli.review import run_review

    run_review(file, judge, game, notation.lower(), ranks, encoding, json)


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

    run_import(paths, run, skip_bad, json, ranks, encoding)
