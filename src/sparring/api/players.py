"""Players as a caller names them, and the arena that they imply."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from sparring.api.agent import Agent
from sparring.api.arguments import PathLike, text
from sparring.errors import InputError, NotFoundError
from sparring.games.registry import OPENSPIEL
from sparring.llm.chat_model import Llms
from sparring.matches.arena import Arena
from sparring.matches.seating import choose_arena, run_arena
from sparring.players.baselines import baseline_names, games_played_by
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import BaselineSpec, ModelSpec, PlayerSpec
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel
from sparring.runs.sources import game_named
from sparring.runtime.progress_bar import tell

PlayerLike: TypeAlias = Agent | PathLike | PlayerSpec


def find_player(
    player: PlayerLike,
    engines: Engines,
    *,
    on_clock: bool = False,
    find: Callable[[str], StoredModel] = find_model,
    llms: Llms | None = None,
) -> PlayerSpec:
    if isinstance(player, PlayerSpec):
        return player
    if isinstance(player, Agent):
        return player._spec
    if not isinstance(player, str | os.PathLike):
        raise InputError(f"a player is an Agent, a spec or a path, not {player!r:.60}")
    try:
        registry = PlayerRegistry(engines, find, on_clock, is_operator=True, llms=llms or {})
        return registry.parse(os.fsdecode(player))
    except NotFoundError as error:
        others = ", ".join([*baseline_names(), *engines, *(llms or {})])
        raise NotFoundError(
            f"{error}; a player is a run, a checkpoint or one of {others}"
        ) from None


def announce(player: PlayerSpec) -> None:
    """Ratings lag behind training, so in a short run `RUN:best` may be an early version."""
    if isinstance(player, ModelSpec) and player.name.endswith(":best"):
        model = player.model
        tell(f"{player.name} is version {model.version}, after {model.samples:,} samples")


def arena_of(players: Sequence[PlayerSpec], game: str | None, default: str) -> Arena[Any]:
    """The first model's, unless another game is named."""
    named = text("game", game) if game else None
    trained = [player.model.settings for player in players if isinstance(player, ModelSpec)]
    if trained and named in (None, trained[0].game, trained[0].preset):
        return run_arena(trained[0], players)
    return choose_arena(game_named(named or _implied_game(players, default)), players)


def _implied_game(players: Sequence[PlayerSpec], default: str) -> str:
    """That of a baseline which plays only one."""
    for player in players:
        games = games_played_by(player.name) if isinstance(player, BaselineSpec) else [default]
        if games == [OPENSPIEL]:
            raise InputError(f"{player.name} plays {OPENSPIEL}; name one with --game")
        if len(games) == 1 and games != [default]:
            return games[0]
    return default
