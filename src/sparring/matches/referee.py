"""Times a player, checks its actions, and notes where it made no legal move.

A failure of Sparring or of the machine is no player's fault, so an exception passes through.
"""

import dataclasses
import math
import time
import weakref
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from sparring.games.clock import Clock, TimeLeft
from sparring.games.player import Cause, Lapse, NewGames, OutsidePlayer, Player
from sparring.kernels.arrays import Array, Ints
from sparring.matches.records import GameRecord

LONGEST_MESSAGE = 1000


class Rules(Protocol):
    def are_legal(self, turn: Any, actions: Array) -> Array: ...

    def concessions(self, turn: Any) -> Array:
        """What stands for a lapse in each game: in poker, a fold."""


class Refereed(Player[Any]):
    """A player that never acts illegally. Where it would have, it has `lapses`."""

    def __init__(self, player: Player[Any], rules: Rules, *, timed: bool = False) -> None:
        self.player = player
        self.lapses: dict[int, Lapse] = {}  # by row, since the last restart
        self.seconds: Array = np.zeros(0)  # by row, if it is timed
        self.turns: Array = np.zeros(0, np.int64)
        self._outside = player if isinstance(player, OutsidePlayer) else None
        self._rules = rules
        self._timed = timed
        self._clock: Clock | None = None
        self._opponent: Refereed | None = None

    def play_on_clock(self, clock: Clock, opponent: "Refereed") -> None:
        """For one board game at a time."""
        self._clock = clock
        self._opponent = weakref.proxy(opponent)  # a cycle would keep both players' tables

    def restart(self, games: NewGames) -> None:
        super().restart(games)
        self.lapses = {}
        self.seconds = np.zeros(len(games.numbers))
        self.turns = np.zeros(len(games.numbers), np.int64)
        self.player.restart(games)

    def inform(self, rows: Ints, actions: Array) -> None:
        self.player.inform(rows, actions)

    def act(self, turn: Any) -> Array:
        conceded = self._rules.concessions(turn)
        chosen = self._timed_act(turn) if self._timed else self.player.act(turn)
        actions = np.asarray(chosen, conceded.dtype).reshape(conceded.shape)
        if self._outside:
            self.lapses = self._outside.lapses | self.lapses
        for row in turn.rows[~self._rules.are_legal(turn, actions)].tolist():
            illegal = Lapse(Cause.ILLEGAL_MOVE, "it chose an action that is not legal")
            self.lapses.setdefault(row, illegal)
        if not self.lapses:
            return actions
        return np.where(np.isin(turn.rows, list(self.lapses)), conceded, actions)

    def knows(self, ending: str) -> bool:
        return not self._outside or self._outside.knows(ending)

    def forfeit(self, row: int) -> str:
        """Its cause and what happened, or "" if it did not forfeit that game."""
        lapse = self.lapses.get(row)
        if not lapse or not lapse.cause.is_forfeit:
            return ""
        return f"{lapse.cause}: {lapse.message:.{LONGEST_MESSAGE}}"

    def replies(self, row: int) -> tuple[int, int]:
        """An LLM's in that game, and how many of them held no legal move."""
        if not self._outside:
            return 0, 0
        return self._outside.replies[row], self._outside.illegal_replies[row]

    def has_conduct(self) -> bool:
        """Whether there is anything to note of it, besides its results."""
        return bool(self._outside or self._timed or self.lapses)

    def _timed_act(self, turn: Any) -> Array:
        allowed = self._time_left()
        if (clock := self._clock) and self._opponent:
            to_go = clock.moves_to_go(int(self.turns[0]))
            left = TimeLeft(allowed, self._opponent._time_left(), clock.increment, to_go)
            turn = dataclasses.replace(turn, time_left=left)
        began = time.monotonic()
        actions = self.player.act(turn)
        spent = time.monotonic() - began
        self.seconds[turn.rows] += spent / len(turn.rows)
        self.turns[turn.rows] += 1
        own = self._outside.lapses.get(0) if self._outside else None
        if spent > allowed and not (own and own.cause == Cause.CRASH):
            self.lapses[0] = Lapse(Cause.TIME, f"it took {spent:.3f} s with {allowed:.3f} left")
        return actions

    def _time_left(self) -> float:
        if not self._clock:
            return math.inf
        return self._clock.allowed(int(self.turns[0])) - float(self.seconds[0])


def with_conduct(records: Sequence[GameRecord], players: Sequence[Refereed]) -> list[GameRecord]:
    """A record for each row, with what the referees of A and B noted in it."""
    if not any(player.has_conduct() for player in players):
        return list(records)
    noted = []
    for row, record in enumerate(records):
        replies, illegal = zip(*(player.replies(row) for player in players), strict=True)
        conduct = record._replace(
            forfeits=tuple(player.forfeit(row) for player in players),
            seconds=tuple(round(float(player.seconds[row]), 4) for player in players),
            turns=tuple(int(player.turns[row]) for player in players),
            replies=replies,
            illegal_replies=illegal,
        )
        noted.append(conduct)
    return noted
