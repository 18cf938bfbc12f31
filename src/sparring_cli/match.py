"""`sparring match` and `sparring exploit`."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from google.protobuf.json_format import ParseDict

import sparring
from sparring.api.players import arena_of, find_player
from sparring.evaluation.wording import exploitation_lines, match_lines
from sparring.games.registry import HOLDEM
from sparring.players.registry import find_engines
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.v1.results_pb2 import Exploitation, MatchResult


def run_match(a: str, b: str, engines: Sequence[str], as_json: bool, **options: Any) -> None:
    result = sparring.match(_player(a, engines), _player(b, engines), **options).to_dict()
    message = ParseDict(result, MatchResult(), ignore_unknown_fields=True)
    print(json.dumps(result) if as_json else "\n".join(match_lines(message)))


def run_exploit(text: str, game: str | None, as_json: bool, **options: Any) -> None:
    player = _player(text, [])
    found = sparring.exploit(player, game=game, **options).to_dict()
    if as_json:
        print(json.dumps(found))
        return
    print(f"{player.label} at {arena_of([player], game, HOLDEM).game.rules}")
    print(
        *exploitation_lines(ParseDict(found, Exploitation(), ignore_unknown_fields=True)), sep="\n"
    )


def _player(text: str, engines: Sequence[str]) -> PlayerSpec:
    player = find_player(text, find_engines(engines))
    if isinstance(player, ModelSpec) and player.name.endswith(":best"):
        # Ratings lag behind training, so in a short run it may still be the first network.
        age = f"version {player.model.version}, after {player.model.samples:,} samples"
        print(f"{player.name} is {age}", file=sys.stderr)
    return player
