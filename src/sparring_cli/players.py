"""Players as typed on the command line, and the game that they imply."""

import sys
from collections.abc import Sequence

from sparring.errors import NotFoundError
from sparring.evaluation.arena import BASELINES, POKER_BASELINES
from sparring.players.registry import Engines, Entrant, entrant
from sparring.runs.folder import find_model
from sparring.runs.settings import Settings
from sparring.runs.sources import settings_for_game


def find_player(text: str, engines: Engines) -> Entrant:
    try:
        player = entrant(text, engines, find_model)
    except NotFoundError as error:
        others = ", ".join([*BASELINES, *engines])
        raise NotFoundError(
            f"{error}; a player is a run, a checkpoint or one of {others}"
        ) from None
    if (model := player.model) and player.name.endswith(":best"):
        # Ratings lag behind training, so in a short run it may still be the first network.
        age = f"version {model.version}, after {model.samples:,} samples"
        print(f"{player.name} is {age}", file=sys.stderr)
    return player


def game_of(players: Sequence[Entrant], named: str | None, default: str) -> Settings:
    trained = [player.model.settings for player in players if player.model]
    if trained and named in (None, trained[0].game, trained[0].preset):
        return trained[0]
    poker = any(player.name in POKER_BASELINES for player in players)
    return settings_for_game(named or ("holdem" if poker else default))
