"""What games of chance share: each deal is played twice, with the seats swapped."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from sparring.games.draws import Draws
from sparring.games.player import NewGames, seat_sign
from sparring.kernels.arrays import Array
from sparring.matches.arena import Arena, Batch, Pace, TurnT
from sparring.matches.records import CrossTable, GameRecord, Pairs, pairs_of
from sparring.matches.referee import Refereed, with_conduct
from sparring.ratings.winnings import mbb_estimate, risk_of
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import MatchResult, PlayerRating

HANDS_A_BLOCK = 1000  # are dealt from one generator
DEALS_A_BLOCK = HANDS_A_BLOCK // 2
LLM_HANDS_A_BATCH = 100
SLOW_HANDS_A_BATCH = 10  # a player that searches keeps the solutions of all of them at once


class DuplicateArena(Arena[TurnT]):
    default_games, llm_games, max_games = 100_000, 100, 10_000_000
    max_total = 10_000_000
    has_elo = False
    options: ClassVar[frozenset[str]] = frozenset()
    hands_a_batch: ClassVar[int] = HANDS_A_BLOCK  # between quick players
    most: float  # that one hand can win, in big blinds

    def batch_size(self, pace: Pace) -> int:
        if pace.solves:
            return SLOW_HANDS_A_BATCH
        return LLM_HANDS_A_BATCH if pace.has_llm else self.hands_a_batch

    def rounds(self, numbers: Array) -> list[Array]:
        """A has one seat in all the hands of a round."""
        halves = (np.flatnonzero(numbers % 2 == seat) for seat in (0, 1))
        return [half for half in halves if len(half)]

    def play(
        self, players: Sequence[Refereed], batch: Batch, on_progress: ProgressCallback
    ) -> list[GameRecord]:
        on_progress(0)
        seats = by_seat(players, batch)
        for seat, player in enumerate(seats):
            # A seat gets the same draws in both plays of a deal, which cuts the variance.
            draws = Draws.seeded((batch.seed, seat), batch.numbers // 2)
            player.restart(NewGames(batch.numbers.tolist(), draws))
        return with_conduct(self._play_deals(seats, batch), players)

    def result(self, pairs: Pairs) -> MatchResult:
        # AIVAT counts the chance of a call at every bet, so no bet hides a risk from it.
        put = (0, 0) if pairs.aivat else pairs.most_put
        mbb, interval = mbb_estimate(pairs.results, self.most, put)
        games = pairs.results.size
        return MatchResult(games=games, mbb_per_hand=mbb, interval=interval, aivat=pairs.aivat)

    def rate(self, ratings: Sequence[PlayerRating], results: CrossTable, anchor: int) -> None:
        for place, rating in enumerate(ratings):
            if rating.games:
                winnings = self.result(_against_all(pairs_of(place, results)))
                rating.mbb_per_hand = winnings.mbb_per_hand
                rating.interval[:] = winnings.interval

    @abstractmethod
    def _play_deals(self, seats: Sequence[Refereed], batch: Batch) -> list[GameRecord]:
        """Those that `dealers` gives."""


def dealers(batch: Batch) -> Iterator[tuple[np.random.Generator, Array]]:
    """Each block's generator, and the places of the batch's deals among its `DEALS_A_BLOCK`."""
    blocks, places = np.divmod(batch.numbers // 2, DEALS_A_BLOCK)
    for block in dict.fromkeys(blocks.tolist()):
        yield np.random.default_rng([batch.seed, block]), places[blocks == block]


def a_sign(batch: Batch) -> int:
    """What turns seat 0's winnings into A's, in a round."""
    return seat_sign(batch.numbers[0] % 2)


def by_seat(sides: Sequence[TurnT], batch: Batch) -> Sequence[TurnT]:
    """From A's and B's, in a round."""
    return sides if a_sign(batch) > 0 else sides[::-1]


def _against_all(pairings: Sequence[Pairs]) -> Pairs:
    """Every pairing plays the same deals, so the unit is a deal's mean over all opponents."""
    deals = max(int(pairs.numbers[-1]) for pairs in pairings) + 1
    totals, counts = np.zeros((deals, 2)), np.zeros(deals)
    for pairs in pairings:
        totals[pairs.numbers] += pairs.results
        counts[pairs.numbers] += 1
    played = np.flatnonzero(counts)
    # A rare pot with one opponent moves the mean over all of them by its share.
    puts = [(0, 0) if pairs.aivat else pairs.most_put for pairs in pairings]
    risk = math.hypot(*map(risk_of, puts)) / len(pairings)
    return Pairs(played, totals[played] / counts[played, None], [], most_put=(risk, risk))
