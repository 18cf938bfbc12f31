"""The built-in searches as self-play uses them: with noise, and with a move sampled."""

import functools

import numpy as np

from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.search.summary import Summary
from sparring.algorithms.alphazero.settings import Search
from sparring.algorithms.alphazero.trajectories import Ply
from sparring.games.game import BatchedEnv, Game, Positions
from sparring.kernels.arrays import Array, Ints, row_argmax
from sparring.runtime.predictor import Predictor


class BuiltInSearch:
    def __init__(
        self,
        settings: Search,
        game: Game,
        predictor: Predictor,
        rng: np.random.Generator,
        plies: Array,
    ) -> None:
        """`plies` is each game's length so far, which the caller keeps up to date."""
        self._settings = settings
        self._new_searcher = functools.partial(Searcher, game, predictor, rng=rng)
        self._searcher = self._new_searcher(settings)
        self._rng = rng
        self._plies = plies

    def set_simulations(self, simulations: int) -> None:
        if simulations != self._settings.simulations:
            self._settings = self._settings.model_copy(update={"simulations": simulations})
            self._searcher = self._new_searcher(self._settings)

    def choose(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Ply:
        summary = self._searcher.search(env, rows, roots)
        chosen = self._sample(summary, roots.counts)
        # A move is played untried only when all that were tried lose.
        values = np.nan_to_num(summary.values[chosen], nan=-1)
        return Ply(summary.moves, summary.policy, summary.moves[chosen], values)

    def _sample(self, summary: Summary, counts: Ints) -> Array:
        search = self._settings
        if search.method == "gumbel" or search.temperature == 0:
            return summary.best  # Gumbel's noise has already made it a sample
        with np.errstate(divide="ignore"):
            keys = np.log(summary.policy) / search.temperature
        sampled = row_argmax(keys + self._rng.gumbel(size=len(keys)), counts)
        return np.where(
            self._plies[: len(counts)] < search.temperature_plies, sampled, summary.best
        )
