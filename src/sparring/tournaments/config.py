"""How the games of a tournament, or of a match that is played like one, are played."""

from dataclasses import dataclass
from typing import Any

from sparring.core.clock import Clock
from sparring.core.player import MatchKind
from sparring.errors import InputError
from sparring.evaluation.arena import Arena
from sparring.evaluation.openings import Book

DEFAULT_GAMES, DEFAULT_HANDS, MAX_HANDS = 100, 10_000, 1_000_000
MOVE_TIMEOUT, MAX_WORKERS = 60.0, 256


@dataclass(frozen=True, kw_only=True)
class PlayConfig:
    games: int = 0  # for each pair of players; 0 for the default
    simulations: int = 64
    seed: int = 0
    clock: Clock | None = None
    book: Book | None = None
    move_timeout: float = MOVE_TIMEOUT  # seconds
    workers: int = 0  # 0 for as many as the cores have room for
    device: str = "auto"

    def checked_games(self, arena: Arena[Any]) -> int:
        """An even number, since each opening or deal is played from both sides."""
        if arena.kind == MatchKind.BOARD:
            games = arena.checked_games(self.games or DEFAULT_GAMES)
        elif self.clock or self.book:
            asked = "a clock" if self.clock else "an opening book"
            raise InputError(f"{asked} is for board games, not for {arena.game.name}")
        elif (games := self.games or DEFAULT_HANDS) > MAX_HANDS:
            raise InputError(f"each pair of players plays at most {MAX_HANDS:,} hands")
        return games + games % 2
