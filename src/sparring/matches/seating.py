"""Finds the arena in which players of a game can meet."""

import importlib
from collections.abc import Sequence
from typing import Any

from sparring.errors import InputError
from sparring.games.player import MatchKind
from sparring.games.registry import GameEntry
from sparring.matches.arena import Arena
from sparring.players.baselines import baselines_for
from sparring.players.specs import PlayerSpec
from sparring.runs.settings import Settings

# Imported when used, since each brings in a game's rules.
ARENAS = {
    MatchKind.BOARD: ("sparring.matches.boards", "BoardArena"),
    MatchKind.HOLDEM: ("sparring.holdem.arena", "HoldemArena"),
    MatchKind.OPENSPIEL: ("sparring.openspiel.arena", "SpielArena"),
    MatchKind.LARGE: ("sparring.openspiel.arena", "LargeArena"),
}


def choose_arena(
    game: GameEntry, players: Sequence[PlayerSpec] = (), kinds: Sequence[MatchKind] = ()
) -> Arena[Any]:
    """The first of the kinds, or of the game's own, that the game and every player allow."""
    for player in players:
        if player.rules not in (None, game.rules):
            raise InputError(f"{player.label} plays {player.rules}, not {game.rules}")
    refusals, reasons = [], []
    for kind in (kind for kind in kinds or game.kinds if kind in game.kinds):
        module, name = ARENAS[kind]
        try:
            arena: Arena[Any] = getattr(importlib.import_module(module), name)(game)
        except InputError as error:
            reasons.append(str(error))
            continue
        if not (others := [player.name for player in players if kind not in player.kinds]):
            for player in players:
                player.check(game)
            return arena
        choices = ", ".join(baselines_for(game, kind))
        refusals.append(f"{others[0]} does not play {game.name}; choose from {choices}")
    raise InputError("; ".join(refusals[:1] or dict.fromkeys(reasons)))


def run_arena(settings: Settings, players: Sequence[PlayerSpec] = ()) -> Arena[Any]:
    """Where a run's own agent is measured."""
    return choose_arena(settings.game_entry(), players, settings.match_kinds)
