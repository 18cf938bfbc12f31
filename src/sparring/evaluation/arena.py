"""How an algorithm's players are measured. The evaluator knows nothing else about a game."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

POKER_BASELINES = ("always-call", "always-fold", "equity")
BASELINES = ("random", "greedy", *POKER_BASELINES)
"""Of all arenas together."""

Figures: TypeAlias = dict[str, Any]
"""A result, by the field names of its message in results.proto."""

PolicyTable: TypeAlias = Mapping[str, Mapping[int, float]]


@dataclass(frozen=True)
class Contest:
    names: Sequence[str]  # of the players
    games: int  # against each opponent
    rng: np.random.Generator
    on_progress: Callable[[float], None]  # called often with the share done; may sleep or raise
    keep_phh: Callable[[str], None] | None = None
    keep_pgn: Callable[[str], None] | None = None  # not called unless the game has that form


@dataclass(frozen=True)
class ExploitConfig:
    """How to look for a player's weaknesses. Empty and zero stand for the defaults."""

    method: str = ""  # "exact" or "lbr"
    hands: int = 0
    from_street: str = ""
    seed: int = 0


class Arena(Protocol):
    """A player is whatever this arena's baselines and its algorithm's `player` are."""

    default_games: int
    max_games: int

    @property
    def baselines(self) -> Mapping[str, Callable[[np.random.Generator], object]]: ...

    def play(self, players: Sequence[Any], contest: Contest) -> list[Figures]:
        """The first player's match against each of the others."""

    def checked(self, probe: ExploitConfig) -> ExploitConfig:
        """With its defaults filled in, or `InputError` if this game cannot be probed so."""

    def exploit(
        self, player: Any, probe: ExploitConfig, on_progress: Callable[[float], None]
    ) -> Figures:
        """For a checked probe."""

    def policy_table(self, player: Any) -> PolicyTable:
        """Its probabilities at every information state, or `InputError` with the reason."""
