"""What a player is started with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind

MOVE_TIMEOUT = 60.0


@dataclass(frozen=True)
class Seat:
    game: GameEntry
    kind: MatchKind
    simulations: int = 1  # unless the spec has its own
    device: str = "cpu"
    on_step: Callable[[], None] = lambda: None  # to call often; it may sleep, or raise to cancel
    on_clock: bool = False
    move_timeout: float = MOVE_TIMEOUT  # seconds that an engine may be silent
    # For an LLM, which keeps its replies by opponent and game:
    replies: Path | None = None
    opponent: str = ""
