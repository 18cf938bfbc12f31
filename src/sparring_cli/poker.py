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
        str,
        Option(
            metavar="exact|lbr|flop|river",
            help="flop takes minutes a spot.  [default: the first that the game allows]",
        ),
    ] = "",
    hands: Annotated[
        int | None, Option(min=1, help="[default: 2,000 for lbr; 8 spots for flop, 100 for river]")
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
            help="The responder's, in pots, or fcpa or 56bets.  [default: the table's; "
            "0.33,1 for flop]",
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
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    form: Annotated[
        str,
        Option(
            "--format",
            metavar="openspiel|botzone|onnx",
            help="[default: onnx for FILE.onnx, or else openspiel]",
        ),
    ] = "",
    force: Annotated[
        bool, Option("--force", help="For Botzone, though it trained for another order of play.")
    ] = False,
    json: Json = False,
) -> None:
    """Write a network as ONNX, a small poker game's policy for OpenSpiel, or a Botzone bot."""
    from sparring_cli.export import run_export

    run_export(run, form, output, json, force=force)


def solve(
    board: Annotated[
        str | None, Option(metavar="CARDS", help="A flop, a turn or a river, as Ks9h5d.")
    ] = None,
    pot: Annotated[str | None, Option(metavar="CHIPS", help="In chips or big blinds.")] = None,
    stack: Annotated[str | None, Option(metavar="CHIPS", help="What each player has left.")] = None,
    ranges: Annotated[
        tuple[str, str] | None,
        Option(metavar="FIRST SECOND", help="As QQ+,AKs,T9s:0.5, or @FILE.  [default: every hole]"),
    ] = None,
    bets: Annotated[
        list[str] | None,
        Option(
            metavar="SIZES",
            help="Shares of the pot, besides all-in; e is geometric. For one street or player, "
            "as flop=0.33, 'second river=0.75,e' or donk=none; repeatable.  [default: 0.5,1]",
        ),
    ] = None,
    raises: Annotated[
        list[str] | None,
        Option(
            metavar="SIZES",
            help="The same, of the pot after calling; or 2.5x, or allin alone.  [default: 1]",
        ),
    ] = None,
    allin_threshold: Annotated[
        str | None, Option(metavar="POTS", help="Leave out an all-in of more pots than this.")
    ] = None,
    rake: Annotated[
        str | None, Option(metavar="SHARE,CAP", help="As 5%,60, with the cap in chips.")
    ] = None,
    lock: Annotated[
        list[str] | None,
        Option(
            metavar="MOVES=STRATEGY",
            help="Fix a decision, as 'check,r1000=call:QQ+,AK; fold'; repeatable.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="SHARE", help="The exploitability to reach, of the pot.  [default: 0.1%]"),
    ] = None,
    threads: Annotated[int | None, Option(help="[default: one a core]")] = None,
    bits: Annotated[
        int | None, Option(metavar="16|32", help="Of each stored value.  [default: 32 if it fits]")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save the solution; the same one resumes."),
    ] = None,
    load: Annotated[
        Path | None,
        Option(metavar="FILE", help="Open a saved solution. With --target, solve it further."),
    ] = None,
    moves: Annotated[
        str, Option(help="Show the strategy after these, as check,r1000,call,7s.")
    ] = "",
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write that strategy, with a row for each hole.")
    ] = None,
    json: Json = False,
) -> None:
    """Solve a hold'em flop, turn or river: its value, and each hole's strategy and worth."""
    from sparring.holdem.rules.notation import parse_chips
    from sparring.holdem.solver.lines import split_moves
    from sparring.holdem.solver.solving import SolveOptions
    from sparring.storage.output_file import check_output
    from sparring_cli.solve import range_files, range_text, run_solve, share, threshold

    spot = {
        "board": board,
        "pot": None if pot is None else parse_chips("pot", pot),
        "stack": None if stack is None else parse_chips("stack", stack),
        "bets": ";".join(bets) if bets else None,
        "raises": ";".join(raises) if raises else None,
        "ranges": [*map(range_text, ranges)] if ranges else None,
        "allin_threshold": None if allin_threshold is None else threshold(allin_threshold),
        "rake": "" if rake == "none" else rake,
        "locks": lock or None,
    }
    options = SolveOptions(None if target is None else share(target), threads, bits, load, output)
    if csv:
        check_output(csv, range_files(ranges or ()))
    run_solve(spot, options, split_moves(moves), csv, json)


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
