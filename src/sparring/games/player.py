"""Anything that picks moves: a network with search, a baseline, an outside engine."""

from dataclasses import dataclass
from typing import Protocol

from sparring.core.arrays import Actions, Ints
from sparring.games.game import BatchedEnv, Positions


@dataclass(frozen=True)
class Turn:
    """The B games in which a player is to move."""

    env: BatchedEnv
    rows: Ints  # [B]
    positions: Positions


class Player(Protocol):
    def choose(self, turn: Turn) -> Actions:
        """One legal move for each game."""
