"""The options of `match` and `tournament`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sparring_cli.options import (
    Book,
    BookPlies,
    Clock,
    EngineDefinitions,
    Game,
    Json,
    Judge,
    Kept,
    LlmDefinitions,
    MoveTimeout,
    Output,
    Simulations,
    Workers,
)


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
