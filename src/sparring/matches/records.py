"""Finished games between players A and B."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from sparring.kernels.arrays import Array

NO_FORFEITS, NO_REPLIES = ("", ""), (0, 0)


class GameRecord(NamedTuple):
    """Games 2k and 2k + 1 are pair k, and share opening or deal k. A has seat 0 in the first."""

    number: int
    result: float  # A's: 1, 0 or -1 in a board game, and in poker the big blinds that it won
    ending: str = ""  # of a board game
    fen: str = ""  # where it began, if not at the game's own start
    actions: Sequence[int] = ()  # of a board game
    forfeits: Sequence[str] = NO_FORFEITS  # why A and B did, or ""
    seconds: Sequence[float] = (0.0, 0.0)  # that A and B thought, if the game was timed
    turns: Sequence[int] = (0, 0)  # in which they did
    text: str = ""  # as PGN or PHH
    replies: Sequence[int] = NO_REPLIES  # that A and B gave, if they are LLMs
    illegal_replies: Sequence[int] = NO_REPLIES  # which held no legal move
    aivat: float | None = None  # the result, with the luck taken out
    put: Sequence[float] = (0.0, 0.0)  # in hold'em: the big blinds that A and B put in
    opening_plies: int = 0  # how many of the actions neither player chose

    def swapped(self) -> Self:
        """From B's side."""
        return self._replace(
            number=self.number ^ 1,
            result=0 - self.result,
            forfeits=self.forfeits[::-1],
            seconds=self.seconds[::-1],
            turns=self.turns[::-1],
            replies=self.replies[::-1],
            illegal_replies=self.illegal_replies[::-1],
            aivat=None if self.aivat is None else 0 - self.aivat,
            put=self.put[::-1],
        )

    def has_details(self) -> bool:
        """Whether it says more than a hand's winnings."""
        return bool(self.ending or self.forfeits != NO_FORFEITS or self.replies != NO_REPLIES)


class Pairs(NamedTuple):
    """P whole pairs of games, in the order of their numbers."""

    numbers: Array  # [P]
    results: Array  # [P, 2], A's
    details: Sequence[GameRecord]  # every board game, and any hand that has details
    aivat: bool = False  # whether that gave the results
    most_put: Sequence[float] = (0.0, 0.0)  # in any one hand, by A and by B

    def swapped(self) -> Self:
        """From B's side."""
        details = sorted(record.swapped() for record in self.details)
        return self._replace(
            results=0 - self.results[:, ::-1], details=details, most_put=self.most_put[::-1]
        )

    def board_pairs(self) -> Iterable[tuple[GameRecord, GameRecord]]:
        return zip(self.details[::2], self.details[1::2], strict=True)

    def distinct_share(self) -> float:
        """Of the pairs of board games. One that repeats another tells nothing new."""
        return len({pair_key(*pair) for pair in self.board_pairs()}) / len(self.numbers)


def pair_key(first: GameRecord, second: GameRecord) -> object:
    """Equal for two pairs of board games if one repeats the other, move for move."""
    return first.fen, tuple(first.actions), tuple(second.actions)


class Scoresheet:
    """One pairing's games so far. A plain hand takes 32 bytes, since there may be millions."""

    def __init__(self) -> None:
        self.details: dict[int, GameRecord] = {}  # by number, and without their text
        self._values = np.zeros((0, 4))  # by number: the result, AIVAT's, and `put`; or NaN

    def add(self, records: Sequence[GameRecord]) -> None:
        """A game that it already has stands."""
        numbers = np.array([record.number for record in records], np.intp)
        self._make_room(int(numbers.max(initial=0)) + 1)
        is_new = np.isnan(self._values[numbers, 0])
        values = np.array([(r.result, r.aivat, *r.put) for r in records], np.float64)
        self._values[numbers[is_new]] = values.reshape(-1, 4)[is_new]
        for record, new in zip(records, is_new.tolist(), strict=True):
            if new and record.has_details():
                self.details[record.number] = record._replace(text="")

    def missing(self, games: int) -> Array:
        """The numbers, among the first so many, of those that have not been played."""
        self._make_room(games)
        return np.flatnonzero(np.isnan(self._values[:games, 0]))

    def pairs(self, games: int, *, aivat: bool) -> Pairs:
        """Among the first so many games, less any whose twin has not been played."""
        self._make_room(games)
        results, estimates = self._values[:games, :2].T
        is_estimated = aivat & ~np.isnan(estimates)
        by_pair = np.where(is_estimated, estimates, results).reshape(-1, 2)
        is_whole = ~np.isnan(by_pair).any(axis=1)
        wanted = (n for n in sorted(self.details) if n < games and is_whole[n // 2])
        details = [self.details[number] for number in wanted]
        most_put = np.fmax.reduce(self._values[:games, 2:], axis=0, initial=0).tolist()
        numbers = np.flatnonzero(is_whole)
        return Pairs(numbers, by_pair[numbers], details, bool(is_estimated.any()), most_put)

    def _make_room(self, games: int) -> None:
        if games > len(self._values):
            added = max(games - len(self._values), len(self._values) // 2)
            self._values = np.concatenate([self._values, np.full((added, 4), np.nan)])


CrossTable: TypeAlias = Mapping[tuple[int, int], Pairs]
"""By the places of A and B among the players. None is empty."""


def pairs_of(player: int, table: CrossTable) -> list[Pairs]:
    """Against each opponent, from that player's side."""
    return [
        pairs if player == a else pairs.swapped()
        for (a, b), pairs in table.items()
        if player in (a, b)
    ]
