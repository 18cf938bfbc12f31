"""Finds the arena in which players of a game can meet."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind
from sparring.matches.arena import Arena
from sparring.players.specs import PlayerSpec
from sparring.runs.settings import Settings


def choose_arena(
    game: GameEntry, players: Sequence[PlayerSpec] = (), kinds: Sequence[MatchKind] = ()
) -> Arena[Any]:
    """The first of the kinds, or of the game's own, that the game and every player allow."""
    for player in players:
        if player.rules not in (None, game.rules):
            raise InputError(f"{player.label} plays {player.rules}, not {game.rules}")
    refusals, reasons = [], []
    for kind in (kind for kind in kinds or game.arenas if kind in game.arenas):
        try:
            arena: Arena[Any] = resolve_name(game.arenas[kind])(game)
        except InputError as error:
            reasons.append(str(error))
            continue
        others = [player.name for player in players if kind not in player.kinds]
        if not others:
            for player in players:
                player.check(game)
            return arena
        choices = ", ".join(game.baselines_of(kind))
        refusals.append(f"{others[0]} does not play {game.name}; choose from {choices}")
    raise InputError("; ".join(refusals[:1] or dict.fromkeys(reasons)))


def run_arena(settings: Settings, players: Sequence[PlayerSpec] = ()) -> Arena[Any]:
    """Where a run's own agent is measured."""
    return choose_arena(settings.game_entry(), players, settings.match_kinds)
