"""An OpenSpiel game as the rest of Sparring knows it."""

import functools
from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sparring.errors import InputError
from sparring.games.entry import BOARD_ARENA, BOARD_BASELINES, Baseline, GameEntry, WorkOption
from sparring.games.player import MatchKind
from sparring.games.situation import Situation

if TYPE_CHECKING:
    from sparring.games.game import BatchedEnv, Game
    from sparring.games.opening import Opening
    from sparring.openspiel.hidden import SpielGame

START = "sparring.openspiel.baselines:start_baseline"
MARKED_X_AND_O = ("connect_four", "tic_tac_toe")


class OpenSpielEntry(GameEntry):
    arenas = MappingProxyType(
        {
            MatchKind.BOARD: BOARD_ARENA,
            MatchKind.OPENSPIEL: "sparring.openspiel.arena:SpielArena",
            MatchKind.LARGE: "sparring.openspiel.arena:LargeArena",
        }
    )
    baselines = (
        *BOARD_BASELINES,
        Baseline("mcts", MatchKind.BOARD, START, WorkOption("simulations", 1000, 1_000_000)),
        Baseline("random", MatchKind.OPENSPIEL, START),
        Baseline("cfr", MatchKind.OPENSPIEL, START, WorkOption("iterations", 100, 100_000)),
        Baseline("random", MatchKind.LARGE, START),
    )

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if name in MARKED_X_AND_O:
            self.sides = ("x", "o")

    def board_game(self) -> "Game":
        return _board_game(self.name)

    def spiel_game(self) -> "SpielGame":
        return _spiel_game(self.name)

    def check_baseline(self, name: str) -> None:
        if name != "cfr":
            return
        from sparring.openspiel.infosets import MAX_HISTORIES

        if self.spiel_game().size.histories > MAX_HISTORIES:
            raise InputError(f"{self.name} has over {MAX_HISTORIES:,} histories, too many for cfr")

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.openspiel.player import SpielTurn
        from sparring.openspiel.text_view import situation

        is_hidden = isinstance(turn, SpielTurn)
        return situation(turn.states()[index] if is_hidden else turn.env.state(turn.rows[index]))

    def board_view(self, env: "BatchedEnv") -> str:
        from sparring.openspiel.perfect import OpenSpielEnv
        from sparring.openspiel.text_view import board_text

        assert isinstance(env, OpenSpielEnv)
        return board_text(env.state(0))

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        from sparring.games.opening import Opening
        from sparring.openspiel.perfect import OpenSpielEnv

        env = self.board_game().env(1)
        assert isinstance(env, OpenSpielEnv)
        env.set_up(0, fen, moves)
        return Opening("", tuple(env.state(0).history()))


def spiel_game_of(entry: GameEntry) -> "SpielGame":
    """The game in the form that Deep CFR and exact best responses take."""
    if not isinstance(entry, OpenSpielEntry):
        raise entry.wrong_preset()
    return entry.spiel_game()


@functools.cache
def _board_game(name: str) -> "Game":
    from sparring.openspiel.perfect import OpenSpielGame

    return OpenSpielGame(name)


@functools.lru_cache(maxsize=4)
def _spiel_game(name: str) -> "SpielGame":
    from sparring.openspiel.hidden import SpielGame

    return SpielGame(name)
