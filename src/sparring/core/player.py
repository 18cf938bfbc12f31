"""Anything that plays: a network, a baseline, an outside engine."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import Generic, TypeVar

from sparring.core.arrays import Array, Ints

Turn_contra = TypeVar("Turn_contra", contravariant=True)


class MatchKind(StrEnum):
    """Each has one game loop, and its own record of what a player sees on its turn."""

    BOARD = "board"  # nothing hidden and no chance: `games.player.Turn`
    HOLDEM = "holdem"  # `games.poker.player.HoldemTurn`
    OPENSPIEL = "openspiel"  # chance or hidden information: `games.openspiel.player.SpielTurn`


class Player(ABC, Generic[Turn_contra]):
    """Like OpenSpiel's `Bot`, for many games at once. Only `act` is required."""

    @abstractmethod
    def act(self, turn: Turn_contra) -> Array:
        """One legal action for each game of the turn."""

    def restart(self, games: int) -> None:
        """So many new games begin, as rows 0 to `games` - 1."""

    def inform(self, rows: Ints, actions: Array) -> None:
        """Either side has acted in those games. It is not called where actions may be hidden."""

    def close(self) -> None:
        """The match is over."""
