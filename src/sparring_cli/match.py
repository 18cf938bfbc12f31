"""`sparring match`, `sparring tournament` and `sparring exploit`."""

import contextlib
import json
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

import sparring
from sparring.api.players import arena_of, find_player
from sparring.errors import InputError, SparringError
from sparring.games.registry import HOLDEM
from sparring.llm.chat_model import find_llms
from sparring.players.llm.replies import FOLDER, cut_off_warning
from sparring.players.registry import find_engines
from sparring.players.specs import has_llm
from sparring.reports.exploits import exploitation_lines
from sparring.reports.matches import match_lines
from sparring.reports.tournaments import tournament_lines
from sparring.v1.results_pb2 import Exploitation, MatchResult, TournamentResult
from sparring_cli.resumable import resumable


def run_match(
    a: str,
    b: str,
    engines: Sequence[str],
    llms: Sequence[str],
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    options |= {"engines": find_engines(engines), "llms": find_llms(llms)}
    with_llm = any(text.partition(":")[0] in options["llms"] for text in (a, b))
    with _kept("match", output, wanted=with_llm or bool(options["judge"])) as folder:
        result = sparring.match(a, b, output=folder, **options).to_dict()
    message = ParseDict(result, MatchResult(), ignore_unknown_fields=True)
    print(json.dumps(result) if as_json else "\n".join(match_lines(message)))


def run_tournament(
    players: Sequence[str],
    output: Path,
    engines: Sequence[str],
    llms: Sequence[str],
    as_json: bool,
    **options: Any,
) -> None:
    with _kept("tournament", output, wanted=True):
        played = sparring.tournament(
            players, output=output, engines=find_engines(engines), llms=find_llms(llms), **options
        )
    if as_json:
        print(json.dumps(played.to_dict()))
        return
    message = ParseDict(played.to_dict(), TournamentResult(), ignore_unknown_fields=True)
    print(*tournament_lines(message), f"\nThe games and tables are in {output}.", sep="\n")


def run_exploit(
    text: str,
    game: str | None,
    llms: Sequence[str],
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    player = find_player(text, find_engines([]), llms=find_llms(llms))
    with _kept("exploit", output, wanted=has_llm([player])) as folder:
        found = sparring.exploit(player, game=game, output=folder, **options).to_dict()
    if as_json:
        print(json.dumps(found))
        return
    print(f"{player.label} at {arena_of([player], game, HOLDEM).game.rules}")
    print(
        *exploitation_lines(ParseDict(found, Exploitation(), ignore_unknown_fields=True)), sep="\n"
    )


@contextlib.contextmanager
def _kept(command: str, output: Path | None, *, wanted: bool) -> Iterator[Path | None]:
    """The default folder is new each time, since the model behind an id may have changed."""
    if not output and not wanted:
        yield None
        return
    new = Path("runs", f"{command}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
    folder = output or new
    again = "the same command" if output else f"the same command with --output {new}"
    try:
        with resumable(folder, again):
            yield folder
    except SparringError as error:
        if not isinstance(error, InputError) and any(folder.glob("*")):
            error.args = (f"{error}. {folder} keeps what is done, and {again} resumes",)
        raise
    if warning := cut_off_warning(folder / FOLDER):
        print(warning, file=sys.stderr)
    if not output:
        print(f"kept in {folder}", file=sys.stderr)
