"""Seats a player for a match that somebody else deals."""

import dataclasses
from pathlib import Path

import numpy as np

from sparring.errors import InputError
from sparring.games.registry import HOLDEM, find_game
from sparring.holdem.bots.remote_match import RemoteMatch
from sparring.holdem.entry import holdem_of
from sparring.holdem.search.streets import best_search
from sparring.matches.game_files import GameFile
from sparring.matches.seating import choose_arena
from sparring.players.seat import Seat
from sparring.players.specs import ModelSpec, PlayerSpec


def seated(spec: PlayerSpec, opponent: str, phh: Path | None, seed: int | None) -> RemoteMatch:
    """A model searches, unless its spec says otherwise."""
    game = find_game(HOLDEM)
    if isinstance(spec, ModelSpec):
        game = spec.model.settings.game_entry()
        if game.name != HOLDEM:
            raise InputError(f"a bot plays {HOLDEM}, and {spec.name} plays {game.name}")
        options = {"search": best_search(spec.model.weights), **spec.options}
        spec = dataclasses.replace(spec, options=options)
    arena = choose_arena(game, [spec])
    log = None
    if phh:
        game.check_recordable()
        log = GameFile(phh, game.record_format, [Path(spec.name)])
    player = spec.start(Seat(game, arena.kind))
    names = spec.label, opponent
    return RemoteMatch(holdem_of(game).betting, player, names, np.random.default_rng(seed), log)
