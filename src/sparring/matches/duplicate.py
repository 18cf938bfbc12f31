"""What games of chance share: each deal is played twice, with the seats swapped."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from sparring.games.draws import Draws
from sparring.games.player import NewGames
from sparring.kernels.arrays import Array
from sparring.matches.arena import Arena, Batch, TurnT
from sparring.matches.records import GameRecord, Pairs
from sparring.matches.referee import Refereed, with_conduct
from sparring.ratings.winnings import mbb_estimate
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import MatchResult

HANDS_A_BLOCK = 1000  # are dealt from one generator
DEALS_A_BLOCK = HANDS_A_BLOCK // 2


class DuplicateArena(Arena[TurnT]):
    default_games, llm_games, max_games = 100_000, 100, 10_000_000
    most: float  # that one hand can win, in big blinds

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
    return 1 if batch.numbers[0] % 2 == 0 else -1


def by_seat(sides: Sequence[TurnT], batch: Batch) -> Sequence[TurnT]:
    """From A's and B's, in a round."""
    return sides if a_sign(batch) > 0 else sides[::-1]
