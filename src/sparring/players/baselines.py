"""Opponents that need no training, by kind of match. Each kind's code is imported when used."""

from typing import Any

import numpy as np

from sparring.core.player import MatchKind, Player
from sparring.games.registry import GameEntry

BASELINES = {
    MatchKind.BOARD: ("random", "greedy"),
    MatchKind.HOLDEM: ("random", "always-call", "always-fold", "equity"),
    MatchKind.OPENSPIEL: ("random",),
}
"""The strongest of each kind is last."""

BASELINE_NAMES = tuple(dict.fromkeys(name for names in BASELINES.values() for name in names))


def start_baseline(
    name: str, game: GameEntry, kind: MatchKind, rng: np.random.Generator
) -> Player[Any]:
    match kind:
        case MatchKind.BOARD:
            from sparring.players.board_baselines import PLAYERS

            return PLAYERS[name](game.board_game(), rng)
        case MatchKind.HOLDEM:
            from sparring.games.poker.player import StrategyPlayer
            from sparring.players.holdem_baselines import STRATEGIES

            betting = game.holdem().betting
            return StrategyPlayer(betting, STRATEGIES[name](betting))
        case MatchKind.OPENSPIEL:
            from sparring.games.openspiel.player import PolicyPlayer

            return PolicyPlayer(lambda _, legal: legal / legal.sum(axis=1, keepdims=True))
