"""Anything that plays: a network, a baseline, an outside engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from sparring.games.draws import Draws
from sparring.kernels.arrays import Array, Ints

Turn_contra = TypeVar("Turn_contra", contravariant=True)


class MatchKind(StrEnum):
    """Each has one game loop, and its own record of what a player sees on its turn."""

    BOARD = "board"  # nothing hidden and no chance: `games.turn.Turn`
    HOLDEM = "holdem"  # `holdem.player.HoldemTurn`
    OPENSPIEL = "openspiel"  # chance or hidden information: `openspiel.player.SpielTurn`
    LARGE = "large"  # the same, in a game too large to learn, and so with no observations


class Cause(StrEnum):
    """Why a player made no move."""

    # It broke the rules, and forfeits the game.
    CRASH = "crash"
    HANG = "hang"
    ILLEGAL_MOVE = "illegal_move"
    NO_MOVE = "no_move"
    TIME = "time"
    # An engine's own rules have ended the game, which is drawn.
    DECLINED = "declined"
    # An LLM's server failed, and the game is unplayed.
    REJECTED = "rejected"  # this one request
    OUTAGE = "outage"  # every request

    @property
    def is_forfeit(self) -> bool:
        return self != Cause.DECLINED and not self.is_unplayed

    @property
    def is_unplayed(self) -> bool:
        return self in (Cause.REJECTED, Cause.OUTAGE)


class Lapse(NamedTuple):
    """A player made no move, which ends its game."""

    cause: Cause
    message: str


class NewGames(NamedTuple):
    """The B games that a player is about to play, as rows 0 to B - 1."""

    numbers: Sequence[int]  # in their match
    draws: Draws  # its only source of chance

    @classmethod
    def drawn(cls, count: int, rng: np.random.Generator) -> Self:
        """For games that belong to no match."""
        return cls(range(count), Draws(rng.integers(2**64, size=count, dtype=np.uint64)))


class Player(ABC, Generic[Turn_contra]):
    """Like OpenSpiel's `Bot`, for many games at once. Only `act` is required."""

    games: NewGames

    @abstractmethod
    def act(self, turn: Turn_contra) -> Array:
        """One legal action for each game of the turn."""

    def restart(self, games: NewGames) -> None:
        self.games = games

    def inform(self, rows: Ints, actions: Array) -> None:
        """Either side has acted in those games. It is not called where actions may be hidden."""

    def close(self) -> None:
        """Its games are over."""


class OutsidePlayer(Player[Any]):
    """An engine or an LLM, which may fail to give a move. Each member is by row."""

    lapses: dict[int, Lapse]  # in those games its action means nothing
    replies: list[int]  # of an LLM
    illegal_replies: list[int]  # those that held no legal move

    def restart(self, games: NewGames) -> None:
        super().restart(games)
        self.lapses = {}
        self.replies = [0] * len(games.numbers)
        self.illegal_replies = [0] * len(games.numbers)

    def knows(self, ending: str) -> bool:
        """Whether it knows the rule of that ending. If not, it cannot lose by it."""
        return True


def seat_sign(seat: int) -> int:
    """What turns seat 0's result into that seat's, and back."""
    return 1 if seat == 0 else -1
