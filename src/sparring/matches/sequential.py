"""The sequential test as a rule for when a pairing's games stop."""

import dataclasses

import numpy as np

from sparring.matches.records import GameRecord, Scoresheet, pair_key
from sparring.ratings.sprt import UNDECIDED, Sprt
from sparring.v1.results_pb2 import SprtResult

FEW_FORFEITS = 0.05  # as a share of the games


class _Evidence:
    def __init__(self, sprt: Sprt) -> None:
        self.llr = 0.0
        self.verdict = UNDECIDED
        self._sprt = sprt
        self._pair_scores = np.zeros(5)
        self._distinct: set[object] = set()

    def add(self, first: GameRecord, second: GameRecord) -> None:
        """A pair that repeats another tells nothing new."""
        self._pair_scores[int(first.result + second.result) + 2] += 1
        self._distinct.add(pair_key(first, second))
        share = len(self._distinct) / self._pair_scores.sum()
        self.llr = self._sprt.llr((share * self._pair_scores).tolist())
        self.verdict = self._sprt.result(self.llr)


class SequentialTest:
    """Pairs count in the order of their openings. Short games finish first, and a test that took
    them as they came would be biased.

    A verdict must also hold without the pairs that had a forfeit. If it does not, a few forfeits
    only delay it, and more end the test with none.
    """

    def __init__(self, sprt: Sprt, most_games: int, *, swapped: bool) -> None:
        """`swapped` says that the test is of the scoresheet's B."""
        self.games = 0  # that have counted
        self.is_over = False
        self._sprt = sprt
        self._most_games = most_games
        self._swapped = swapped
        self._forfeits = 0
        self._all, self._played_out = _Evidence(sprt), _Evidence(sprt)

    def catch_up(self, sheet: Scoresheet) -> None:
        while not self.is_over and self.games < self._most_games:
            first, second = sheet.details.get(self.games), sheet.details.get(self.games + 1)
            if not first or not second:
                return
            if self._swapped:
                first, second = second.swapped(), first.swapped()
            self._add(first, second)

    def progress(self) -> float:
        return min(max(self._all.llr / bound for bound in self._sprt.bounds), 1)

    def result(self) -> SprtResult:
        stands = self._all.verdict == self._played_out.verdict
        return SprtResult(
            **dataclasses.asdict(self._sprt),
            llr=round(self._all.llr, 3),
            bounds=[round(bound, 3) for bound in self._sprt.bounds],
            result=self._all.verdict if stands else UNDECIDED,
            decided_by_forfeits=not stands and self._all.verdict != UNDECIDED,
        )

    def _add(self, first: GameRecord, second: GameRecord) -> None:
        forfeits = any(first.forfeits) + any(second.forfeits)
        self.games += 2
        self._forfeits += forfeits
        self._all.add(first, second)
        if not forfeits:
            self._played_out.add(first, second)
        if self._all.verdict != UNDECIDED:
            stands = self._all.verdict == self._played_out.verdict
            self.is_over = stands or self._forfeits > FEW_FORFEITS * self.games
