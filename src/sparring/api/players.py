"""Players as a caller names them, and the arena that they imply."""

from collections.abc import Sequence
from typing import Any

from sparring.core.player import MatchKind
from sparring.errors import NotFoundError
from sparring.evaluation.arena import Arena
from sparring.evaluation.match import choose_arena, run_arena
from sparring.games.registry import HOLDEM
from sparring.players.baselines import BASELINE_NAMES
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.runs.folder import find_model
from sparring.runs.sources import game_named


def find_player(text: str, engines: Engines) -> PlayerSpec:
    try:
        return PlayerRegistry(engines, find_model).parse(text)
    except NotFoundError as error:
        others = ", ".join([*BASELINE_NAMES, *engines])
        raise NotFoundError(
            f"{error}; a player is a run, a checkpoint or one of {others}"
        ) from None


def arena_of(players: Sequence[PlayerSpec], named: str | None, default: str) -> Arena[Any]:
    """The first model's, unless another game is named."""
    trained = [player.model.settings for player in players if isinstance(player, ModelSpec)]
    if trained and named in (None, trained[0].game, trained[0].preset):
        return run_arena(trained[0], players)
    only_poker = any(list(player.kinds) == [MatchKind.HOLDEM] for player in players)
    return choose_arena(game_named(named or (HOLDEM if only_poker else default)), players)
