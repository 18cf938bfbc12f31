"""`sparring match`, `sparring tournament` and `sparring exploit`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict

import sparring
from sparring.api.players import arena_of, find_player
from sparring.evaluation.wording import exploitation_lines, match_lines
from sparring.games.registry import HOLDEM
from sparring.players.registry import Engines, find_engines
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.tournaments.wording import tournament_lines
from sparring.v1.results_pb2 import Exploitation, MatchResult, TournamentResult
from sparring_cli.resumable import resumable


def run_match(a: str, b: str, engines: Sequence[str], as_json: bool, **options: Any) -> None:
    known = find_engines(engines)
    players = [_player(text, known, on_clock=options["clock"] is not None) for text in (a, b)]
    result = sparring.match(*players, **options).to_dict()
    message = ParseDict(result, MatchResult(), ignore_unknown_fields=True)
    print(json.dumps(result) if as_json else "\n".join(match_lines(message)))


def run_tournament(
    players: Sequence[str], output: Path, engines: Sequence[str], as_json: bool, **options: Any
) -> None:
    with resumable(output):
        played = sparring.tournament(
            players, output=output, engines=find_engines(engines), **options
        )
    if as_json:
        print(json.dumps(played.to_dict()))
        return
    message = ParseDict(played.to_dict(), TournamentResult(), ignore_unknown_fields=True)
    print(*tournament_lines(message), f"\nThe games and tables are in {output}.", sep="\n")


def run_exploit(text: str, game: str | None, as_json: bool, **options: Any) -> None:
    player = _player(text, find_engines([]))
    found = sparring.exploit(player, game=game, **options).to_dict()
    if as_json:
        print(json.dumps(found))
        return
    print(f"{player.label} at {arena_of([player], game, HOLDEM).game.rules}")
    print(
        *exploitation_lines(ParseDict(found, Exploitation(), ignore_unknown_fields=True)), sep="\n"
    )


def _player(text: str, engines: Engines, *, on_clock: bool = False) -> PlayerSpec:
    player = find_player(text, engines, on_clock=on_clock)
    if isinstance(player, ModelSpec) and player.name.endswith(":best"):
        # Ratings lag behind training, so in a short run it may still be the first network.
        age = f"version {player.model.version}, after {player.model.samples:,} samples"
        print(f"{player.name} is {age}", file=sys.stderr)
    return player
