"""How often `--pick` is right, and how often its interval holds, on simulated checkpoints.

A sample passes with probability sigmoid(ability - difficulty + noise). A checkpoint's true score is
the mean of those probabilities over the tasks. With greedy sampling each task's outcome is drawn
once, and the true score is the mean of the outcomes.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.table import Row
from sparring.sweep.pick.race import MOST_ROUNDS, Contest, Table, follow, race

CHECKPOINTS, RISING, TASKS, TRIALS = 18, 12, 200, 4000
CLOSE = 0.01  # to the best true score
DRAWN_SAMPLES = 16


class Figures(NamedTuple):
    """Means over trials."""

    right: float
    episodes: float
    loads: float
    covered: float  # how often the interval holds the winner's true score
    bias: float  # of its score
    best_is_named: float  # as the winner or a contender
    right_by_one: float  # sample of everything
    bias_by_one: float
    right_by_four: float


def simulate(trials: int, rounds: int = MOST_ROUNDS, *, greedy: bool = False) -> Figures:
    found = [_trial(np.random.default_rng(seed), rounds, greedy) for seed in range(trials)]
    return Figures(*np.mean(found, axis=0))


def _trial(random: np.random.Generator, rounds: int, greedy: bool) -> Figures:
    rising = np.linspace(-1, 0, RISING)
    abilities = np.append(rising, np.zeros(CHECKPOINTS - RISING))
    abilities += random.normal(0, 0.15, CHECKPOINTS)
    noise = random.normal(0, 0.5, (CHECKPOINTS, TASKS))
    chances = expit(abilities[:, None] - random.normal(0, 1.5, TASKS) + noise)
    draws = random.random((CHECKPOINTS, TASKS, 1 if greedy else DRAWN_SAMPLES))
    passed = (draws < chances[..., None]).astype(float)
    truth = (passed[..., 0] if greedy else chances).mean(axis=1)

    def scores(name: str, tasks: range, samples: range) -> Table:
        return np.asarray(passed[int(name)][np.ix_(tasks, samples)])

    names = [str(number) for number in range(CHECKPOINTS)]
    steps, winner, _ = follow(race(Contest(names, TASKS, 1, greedy, rounds), scores))
    assert winner
    is_close, true_score = truth >= truth.max() - CLOSE, truth[int(winner.name)]
    by_one, by_four = (passed[..., :count].mean(axis=(1, 2)) for count in (1, 4))
    return Figures(
        right=is_close[int(winner.name)],
        episodes=sum(step.episodes for step in steps),
        loads=sum(len(step.names) for step in steps),
        covered=winner.interval[0] <= true_score <= winner.interval[1],
        bias=winner.score - true_score,
        best_is_named=str(truth.argmax()) in (winner.name, *winner.contenders),
        right_by_one=is_close[by_one.argmax()],
        bias_by_one=by_one.max() - truth[by_one.argmax()],
        right_by_four=is_close[by_four.argmax()],
    )


def rows(folder: Path) -> Iterator[Row]:
    found, half = simulate(TRIALS), 2 * CHECKPOINTS * TASKS
    others = f"{found.right_by_four:.1%} by four of everything, {found.right_by_one:.1%} by one"
    what = f"Picks within {CLOSE} of the best, in {TRIALS:,} trials"
    yield Row(what, f"{found.right:.1%}", others, "as by four", found.right >= found.right_by_four)
    spent = f"{found.episodes:,.0f}, in {found.loads:.0f} loads"
    yield Row("Its episodes", spent, f"{2 * half:,} for four", f"{half:,}", found.episodes <= half)
    what, holds = "Its interval holds the true score", 0.93 <= found.covered <= 0.98
    yield Row(what, f"{found.covered:.1%}", "", "93% to 98%", holds)
    beside = f"{found.bias_by_one:+.4f} for the best of one sample"
    yield Row("Its score less the true score", f"{found.bias:+.4f}", beside, "", True)
    yield Row("The best is the pick or a contender", f"{found.best_is_named:.1%}", "", "", True)
    for rounds in range(MOST_ROUNDS - 1, 0, -1):
        yield _variant(f"With pick_rounds = {rounds}", simulate(TRIALS, rounds))
    yield _variant("Greedy, with held-back tasks", simulate(TRIALS, greedy=True))


def _variant(what: str, found: Figures) -> Row:
    cost = f"{found.episodes:,.0f} episodes in {found.loads:.0f} loads"
    return Row(what, f"{found.right:.1%} right; holds {found.covered:.1%}", cost, "", True)
