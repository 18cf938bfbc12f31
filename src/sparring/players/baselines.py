"""Opponents that need no training, by kind of match. Each kind's code is imported when used."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.errors import InputError
from sparring.games.player import MatchKind, Player
from sparring.games.registry import GameEntry
from sparring.players.seat import Seat

BASELINES = {
    MatchKind.BOARD: ("random", "greedy"),
    MatchKind.HOLDEM: ("random", "always-call", "always-fold", "equity"),
    MatchKind.OPENSPIEL: ("random",),
    MatchKind.LARGE: ("random",),
}
"""Those that play every game of a kind. The strongest of each kind is last."""

BASELINE_NAMES = tuple(dict.fromkeys(name for names in BASELINES.values() for name in names))


class SpielBaseline(NamedTuple):
    kind: MatchKind
    option: str  # that says how hard it works
    default: int
    most: int


SPIEL_BASELINES = {
    "mcts": SpielBaseline(MatchKind.BOARD, "simulations", 1000, 50 * MAX_SIMULATIONS),
    "cfr": SpielBaseline(MatchKind.OPENSPIEL, "iterations", 100, 100_000),
}
"""For OpenSpiel's games only. A run or an engine that has one of these names wins over it."""


def baselines_for(game: GameEntry, kind: MatchKind) -> list[str]:
    spiel = [name for name, baseline in SPIEL_BASELINES.items() if baseline.kind == kind]
    return [*BASELINES[kind], *spiel * game.is_openspiel]


def check_baseline(name: str, game: GameEntry) -> None:
    if name in SPIEL_BASELINES and not game.is_openspiel:
        raise InputError(f"{name} plays only OpenSpiel's games, and {game.name} is Sparring's own")
    if name == "cfr":
        from sparring.openspiel.infosets import MAX_HISTORIES

        if game.spiel_game().size.histories > MAX_HISTORIES:
            raise InputError(f"{game.name} has over {MAX_HISTORIES:,} histories, too many for cfr")


def start_baseline(name: str, options: Mapping[str, int], seat: Seat) -> Player[Any]:
    game = seat.game
    match seat.kind, name:
        case MatchKind.BOARD, "mcts":
            from sparring.openspiel.baselines import MctsPlayer

            return MctsPlayer(options["simulations"], seat.on_step)
        case MatchKind.BOARD, _:
            from sparring.players.board_baselines import GreedyPlayer, RandomPlayer

            return GreedyPlayer(game.board_game()) if name == "greedy" else RandomPlayer()
        case MatchKind.HOLDEM, _:
            from sparring.holdem.baselines import STRATEGIES
            from sparring.holdem.player import StrategyPlayer

            betting = game.holdem().betting
            return StrategyPlayer(betting, STRATEGIES[name](betting))
        case _:
            from sparring.openspiel.baselines import CfrPolicy
            from sparring.openspiel.player import PolicyPlayer

            if name == "cfr":
                return PolicyPlayer(
                    CfrPolicy(game.spiel_game(), options["iterations"], seat.on_step)
                )
            return PolicyPlayer(lambda _, legal: legal / legal.sum(axis=1, keepdims=True))
