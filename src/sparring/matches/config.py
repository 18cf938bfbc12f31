"""The conditions under which a match or a tournament is played."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sparring.errors import InputError
from sparring.games.clock import Clock
from sparring.matches.arena import Arena
from sparring.matches.openings import Book
from sparring.players.seat import MOVE_TIMEOUT
from sparring.players.specs import PlayerSpec, has_llm
from sparring.ratings.sprt import Sprt

MAX_WORKERS = 256
REFUSALS = {  # by an arena that does not take the option
    "clock": "a clock is for board games, not for",
    "book": "an opening book is for board games, not for",
    "sprt": "the sequential test is for board games, not for",
    "aivat": "aivat is for holdem, not",
}


@dataclass(frozen=True, kw_only=True)
class PlayConfig:
    games: int = 0  # for each pair of players; 0 for the default
    simulations: int = 64
    seed: int = 0
    clock: Clock | None = None
    book: Book | None = None
    sprt: Sprt | None = None  # stops the games of two players once it is decided
    aivat: bool | None = None  # in hold'em; None for wherever a player searches
    move_timeout: float = MOVE_TIMEOUT  # seconds
    device: str = "auto"
    # Processes that play. 0 is this one alone. None is this one if the games are quick, and
    # otherwise as many as the cores have room for. It changes no result.
    workers: int | None = None

    def checked(self, arena: Arena[Any], players: Sequence[PlayerSpec], usual_games: int) -> Self:
        """With an even number of games, since each opening or deal is played from both sides."""
        for option, refusal in REFUSALS.items():
            if getattr(self, option) and option not in arena.options:
                raise InputError(f"{refusal} {arena.game.name}")
        if has_llm(players):
            if self.clock:
                raise InputError("an LLM cannot play on a clock; limit it with max_tokens=")
            if self.aivat:
                raise InputError("aivat needs both players' whole strategies, and an LLM has none")
            usual_games = arena.llm_games
        games = self.games or (arena.max_games if self.sprt else usual_games)
        arena.check_games(games)
        return replace(self, games=games + games % 2)

    def conditions(self, arena: Arena[Any]) -> dict[str, Any]:
        """All that decides the games besides the players, which a store holds them to."""
        optional = {
            "simulations": self.simulations,
            "clock": str(self.clock or "none"),
            "book": self.book.digest() if self.book else "none",
        }
        taken = {name: value for name, value in optional.items() if name in arena.options}
        return {"game": arena.game.rules, "kind": arena.kind, "seed": self.seed, **taken}

    def uses_aivat(self, a: PlayerSpec, b: PlayerSpec) -> bool:
        """By default where a player searches, since its hands are slow and few."""
        if self.aivat is None:
            return (a.searches or b.searches) and not has_llm([a, b])
        return self.aivat

    def is_timed(self, a: PlayerSpec, b: PlayerSpec) -> bool:
        return bool(self.clock) or "movetime" in a.options or "movetime" in b.options
