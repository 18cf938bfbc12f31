"""The options of the poker commands: `exploit`, `export`, `solve` and `bot`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sparring_cli.options import Json, Kept, LlmDefinitions

Bot = Annotated[str, Argument(help="RUN, RUN:best, RUN:search=none, a checkpoint or a baseline.")]
HandLog = Annotated[
    Path | None, Option(metavar="FILE.phhs", help="A new file, to which each hand is added.")
]
BotSeed = Annotated[int | None, Option(min=0, help="Of its choices.  [default: a new one]")]

bots = typer.Typer(help="Play hold'em against somebody else's server.", no_args_is_help=True)


def exploit(
    run: Annotated[
        str, Argument(help="RUN, RUN:best, RUN:v13, a checkpoint, a baseline or an LLM.")
    ],
    method: Annotated[
        str, Option(metavar="exact|lbr|river", help="[default: the first that the game allows]")
    ] = "",
    hands: Annotated[
        int | None, Option(min=1, help="[default: 2,000 for lbr, and 100 spots for river]")
    ] = None,
    from_street: Annotated[
        str,
        Option(
            metavar="STREET",
            help="lbr only calls until then.  [default: preflop, or turn with named bets]",
        ),
    ] = "",
    bets: Annotated[
        str,
        Option(
            metavar="SIZES",
            help="The responder's, in pots, or fcpa or 56bets.  [default: the table's]",
        ),
    ] = "",
    seed: Annotated[int, Option(min=0, help="Of its deals.")] = 0,
    game: Annotated[str | None, Option(help="For a baseline or an LLM.  [default: holdem]")] = None,
    llms: LlmDefinitions = None,
    samples: Annotated[
        int | None, Option(min=1, help="Of an LLM, at each information state.  [default: 20]")
    ] = None,
    output: Kept = None,
    json: Json = False,
) -> None:
    """Measure a poker policy: exact exploitability, or in hold'em local best response."""
    from sparring_cli.match import run_exploit

    responder = {"method": method, "from_street": from_street, "bets": bets}
    run_exploit(
        run, game, llms or [], output, json, **responder, hands=hands, seed=seed, samples=samples
    )


def export(
    run: Annotated[str, Argument(help="RUN, RUN:best, RUN:v13 or a checkpoint.")],
    output: Annotated[Path, Option("--output", "-o", help="The JSON file or the zip to write.")],
    form: Annotated[str, Option("--format", metavar="openspiel|botzone")] = "openspiel",
    force: Annotated[
        bool, Option("--force", help="For Botzone, though it trained for another order of play.")
    ] = False,
    json: Json = False,
) -> None:
    """Write a small poker game's policy for OpenSpiel, or a hold'em agent as a Botzone bot."""
    from sparring_cli.export import run_export

    run_export(run, form, output, json, force=force)


def solve(
    board: Annotated[str, Option(help="Four cards for a turn or five for a river: Ks9h5d2c7s.")],
    pot: Annotated[str, Option(metavar="CHIPS", help="In chips or big blinds.")],
    stack: Annotated[str, Option(metavar="CHIPS", help="What each player has left.")],
    bets: Annotated[
        list[str] | None,
        Option(metavar="SIZES", help="Shares of the pot, besides all-in.  [default: 0.5,1]"),
    ] = None,
    raises: Annotated[
        list[str] | None,
        Option(
            metavar="SIZES",
            help="Shares of the pot after calling, 2.5x, or allin alone.  [default: 1]",
        ),
    ] = None,
    ranges: Annotated[
        tuple[str, str] | None,
        Option(metavar="FIRST SECOND", help="As QQ+,AKs,T9s:0.5.  [default: every hole]"),
    ] = None,
    target: Annotated[
        float, Option(help="The exploitability to reach, as a share of the pot.")
    ] = 0.001,
    moves: Annotated[
        str, Option(help="Show the strategy after these, as check,r1000,call,7s.")
    ] = "",
    json: Json = False,
) -> None:
    """Solve a hold'em turn or river: its value, and each hole's strategy and worth."""
    from sparring.holdem.rules.notation import parse_chips
    from sparring.holdem.solver.spot import Spot
    from sparring_cli.solve import run_solve

    spot = Spot(
        board,
        parse_chips("pot", pot),
        parse_chips("stack", stack),
        ",".join(bets or [Spot.bets]),
        ",".join(raises or [Spot.raises]),
        ranges or (),
        target,
    )
    run_solve(spot, moves.replace(",", " ").split(), json)


@bots.command()
def acpc(
    player: Bot,
    host: Annotated[str, Argument(help="The dealer's.")],
    port: Annotated[int, Argument(min=1, max=65535, help="The dealer's, for this seat.")],
    phh: HandLog = None,
    seed: BotSeed = None,
    json: Json = False,
) -> None:
    """Take a seat at an ACPC dealer, until it ends the match."""
    from sparring_cli.bot import run_acpc

    run_acpc(player, (host, port), phh, seed, json)


@bots.command()
def slumbot(
    player: Bot,
    hands: Annotated[int, Option(min=1, max=10**7)] = 100,
    url: Annotated[
        str, Option(help="Under which new_hand and act are.")
    ] = "https://slumbot.com/slumbot/api",
    phh: HandLog = None,
    seed: BotSeed = None,
    json: Json = False,
) -> None:
    """Play Slumbot through its HTTP API."""
    from sparring_cli.bot import run_slumbot

    run_slumbot(player, url, hands, phh, seed, json)
