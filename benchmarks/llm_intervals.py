"""How often the interval of an LLM's exploitability holds the truth, on simulated policies."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import every_infoset
from sparring.openspiel.sampled_policy import (
    DEFAULT_SAMPLES,
    equilibrium_of,
    exploitability_interval,
)
from sparring.openspiel.sequence_form import SequenceForm

TRIALS = {"kuhn_poker": 1000, "leduc_poker": 100}
LEAST_COVERAGE = 0.93


def rows(_: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, trials in TRIALS.items():
        game = SpielGame(name)
        form, equilibrium = SequenceForm(game), equilibrium_of(game)
        legal = np.pad(every_infoset(game).legal, [(0, 0), (0, 1)])
        uniform = legal / legal.sum(axis=1, keepdims=True)
        for noise in (0, 0.2, 1):
            policy = (1 - noise) * equilibrium + noise * uniform
            truth = form.exploitability(policy)
            draws = (rng.multinomial(DEFAULT_SAMPLES, policy) for _ in range(trials))
            low, high = np.array([exploitability_interval(form, draw, rng) for draw in draws]).T
            held = float(np.mean((low <= truth) & (truth <= high)))
            what = f"{name}, {noise:.0%} of moves at random: intervals that hold {truth:.3f}"
            ends = f"[{low.mean():.2f}, {high.mean():.2f}] on average"
            yield Row(what, f"{held:.1%}", ends, f"{LEAST_COVERAGE:.0%}", held >= LEAST_COVERAGE)
