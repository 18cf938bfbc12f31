"""The rule of a pick: numbers in, numbers out.

It is sequential halving (Karnin, Koren and Somekh, 2013), paired by task. Its choices depend only
on the scores of the rounds so far, so stored scores give the same rounds again.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.ratings.intervals import score_interval, student_interval
from sparring.ratings.significance import holm, is_real
from sparring.sweep.report import statistics

MOST_ROUNDS = 3
# For each number of later rounds: the share of all checkpoints that may go on to each.
KEPT_SHARES = {1: (1 / 4,), 2: (1 / 3, 1 / 9), 3: (4 / 9, 2 / 9, 1 / 9)}
FRESH_PASSES = 2  # over the tasks, for the winner's score. One could not show its own noise
HELD_BACK = 1 / 4  # of the tasks, when sampling is greedy
LEAST_FIRST_TASKS = 100  # fewer seldom show that a checkpoint is behind, and so only cost loads
LOADING_SHARE = 0.5  # the most time for later rounds' loads, against that for their episodes

Table = NDArray[np.float64]  # [tasks, samples]; NaN where there is no score
Scores = Callable[[str, range, range], Table]  # of a checkpoint, for these tasks and samples


@dataclass(frozen=True)
class Contest:
    names: Sequence[str]
    tasks: int  # in a random order
    samples: int  # of each task, in one pass
    greedy: bool  # so another sample of a task would be the same
    rounds: int  # after the first, and before the winner's own


class Round(NamedTuple):
    """Each of these checkpoints runs these samples of these tasks."""

    names: list[str]
    tasks: range
    samples: range

    @property
    def episodes(self) -> int:
        return len(self.names) * len(self.tasks) * len(self.samples)


class Winner(NamedTuple):
    name: str
    score: float
    interval: list[float]
    contenders: list[str]
    unscored: int  # of the samples that were to give its score


class Progress(NamedTuple):
    rounds: list[Round]  # up to the first that is unfinished
    winner: Winner | None
    is_finished: bool


class UnfinishedError(Exception):
    """`Scores` raises it if a round lacks a sample or its score."""


def follow(steps: Generator[Round, None, Winner | None]) -> Progress:
    rounds: list[Round] = []
    try:
        while True:
            rounds.append(next(steps))
    except StopIteration as end:
        return Progress(rounds, end.value, True)
    except UnfinishedError:
        return Progress(rounds, None, False)


def race(contest: Contest, scores: Scores) -> Generator[Round, None, Winner | None]:
    """Asks for a round's scores only after yielding it. Without scores there is no winner."""
    standings, names = _Standings(contest), list(contest.names)
    step = first_round(contest)
    for number in range(contest.rounds + 1):
        yield step
        standings.add(step, scores)
        if not (names := standings.still_in(names)):
            return None
        if len(names) == 1 or not (later := _later_round(contest, names, step, number)):
            break
        step, names = later, later.names
    best = names[0]
    fresh = _fresh_round(contest, best, step)
    yield fresh
    table = scores(best, fresh.tasks, fresh.samples)
    if np.isnan(table).all():
        return None
    least, most = statistics.scale([*standings.extremes, np.nanmin(table), np.nanmax(table)])
    estimate = _on_new_tasks if contest.greedy else _on_these_tasks
    others = [name for name in contest.names if name != best]
    contenders, unscored = standings.not_behind(best, others), int(np.isnan(table).sum())
    return Winner(best, *estimate(table, least, most), contenders, unscored)


def first_round(contest: Contest) -> Round:
    """It does not depend on the contest's `rounds`."""
    count = contest.tasks
    if contest.greedy:
        choosing = _choosing_tasks(contest)
        count = max(choosing // 4, LEAST_FIRST_TASKS)
        if 2 * count > choosing:
            count = choosing
    return Round(list(contest.names), range(count), range(contest.samples))


def affordable_rounds(checkpoints: int, load_seconds: float, pass_seconds: float) -> int:
    """More rounds choose better for the same episodes, but load checkpoints more often."""
    for rounds in range(MOST_ROUNDS, 1, -1):
        loads = sum(_kept(checkpoints, share) for share in KEPT_SHARES[rounds])
        if loads * load_seconds <= LOADING_SHARE * _later_passes(checkpoints) * pass_seconds:
            return rounds
    return 1


def _later_round(contest: Contest, names: list[str], last: Round, number: int) -> Round | None:
    """`names` are the best first, and `number` counts the later rounds so far."""
    if number == contest.rounds:
        return None
    if contest.greedy:
        done, left = last.tasks.stop, _choosing_tasks(contest) - last.tasks.stop
        more = max(math.ceil(left / (contest.rounds - number)), min(left, LEAST_FIRST_TASKS))
        return Round(names, range(done, done + more), last.samples) if left else None
    everyone = len(contest.names)
    kept = [_kept(everyone, share) for share in KEPT_SHARES[contest.rounds]]
    passes = [1] * len(kept)
    # Spare passes go to the round that has had the fewest episodes, while any fits.
    while True:
        spent = [count * each for count, each in zip(kept, passes, strict=True)]
        spare = _later_passes(everyone) - sum(spent)
        if not (fitting := [place for place, count in enumerate(kept) if count <= spare]):
            break
        passes[min(fitting, key=spent.__getitem__)] += 1
    return Round(names[: kept[number]], last.tasks, _after(last, passes[number] * contest.samples))


def _fresh_round(contest: Contest, best: str, last: Round) -> Round:
    if contest.greedy:
        return Round([best], range(_choosing_tasks(contest), contest.tasks), last.samples)
    return Round([best], last.tasks, _after(last, FRESH_PASSES * contest.samples))


def _after(last: Round, count: int) -> range:
    return range(last.samples.stop, last.samples.stop + count)


def _kept(checkpoints: int, share: float) -> int:
    return max(round(checkpoints * share), 2)


def _later_passes(checkpoints: int) -> int:
    """With the winner's fresh ones, as many as the first round has."""
    return max(checkpoints - FRESH_PASSES, 2 * MOST_ROUNDS)


def _choosing_tasks(contest: Contest) -> int:
    return contest.tasks - math.ceil(contest.tasks * HELD_BACK)


class _Standings:
    """Each checkpoint's mean on each task, over the rounds that choose."""

    def __init__(self, contest: Contest) -> None:
        self.extremes: list[float] = []
        self._sums = {name: np.zeros(contest.tasks) for name in contest.names}
        self._counts = {name: np.zeros(contest.tasks) for name in contest.names}

    def add(self, step: Round, scores: Scores) -> None:
        rows = slice(step.tasks.start, step.tasks.stop)
        for name in step.names:
            table = scores(name, step.tasks, step.samples)
            self._sums[name][rows] += np.nansum(table, axis=1)
            self._counts[name][rows] += (~np.isnan(table)).sum(axis=1)
            if not np.isnan(table).all():
                self.extremes += [np.nanmin(table), np.nanmax(table)]

    def still_in(self, names: Sequence[str]) -> list[str]:
        """The best first, without those that are clearly behind it or lack many scores."""
        known = {name: np.count_nonzero(self._counts[name]) for name in names}
        least = max(statistics.RANKED_SHARE * max(known.values()), 1)
        if not (ranked := [name for name in names if known[name] >= least]):
            return []
        # Against each task's mean, so that lacking the scores of hard tasks is no gain.
        means = np.ma.masked_invalid([self._means(name) for name in ranked])
        leads = dict(zip(ranked, (means - means.mean(axis=0)).mean(axis=1), strict=True))
        best, *others = sorted(ranked, key=lambda name: -round(leads[name], 9))
        return [best, *self.not_behind(best, others)]

    def not_behind(self, best: str, others: Sequence[str]) -> list[str]:
        chances = []
        for name in others:
            gaps = self._means(best) - self._means(name)
            gaps = gaps[~np.isnan(gaps)]
            chances.append(statistics.paired_p(gaps) if gaps.sum() > 0 else 1.0)
        corrected = holm(chances, len(self._sums) - 1)
        return [name for name, p in zip(others, corrected, strict=True) if not is_real(p)]

    def _means(self, name: str) -> Table:
        counts = self._counts[name]
        return self._sums[name] / np.where(counts > 0, counts, np.nan)


def _on_new_tasks(table: Table, least: float, most: float) -> tuple[float, list[float]]:
    """Wilson's interval, since Student's is too narrow for a few tasks that mostly pass."""
    means = np.nanmean(table[~np.isnan(table).all(axis=1)], axis=1)
    shares = score_interval((means - least) / (most - least))
    return float(means.mean()), [least + share * (most - least) for share in shares]


def _on_these_tasks(table: Table, least: float, most: float) -> tuple[float, list[float]]:
    """The tasks are given, so only the noise between a task's samples counts."""
    table = table[~np.isnan(table).all(axis=1)]
    counts, means = (~np.isnan(table)).sum(axis=1), np.nanmean(table, axis=1)
    if not (freedom := int((counts - 1).sum())):
        return _on_new_tasks(table, least, most)
    # As if two more tasks had varied in full, since samples that all agree prove no certainty.
    squares = np.nansum((table - means[:, None]) ** 2) + (most - least) ** 2
    error = math.sqrt(squares / freedom * (1 / counts).sum()) / len(table)
    low, high = student_interval(float(means.mean()), error, freedom)
    return float(means.mean()), [max(low, least), min(high, most)]
