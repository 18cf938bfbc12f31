"""Self-play: hundreds of games, one ply at a time."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from sparring.algorithms.alphazero.plugins.loading import SEARCH
from sparring.algorithms.alphazero.plugins.search import PluginSearch
from sparring.algorithms.alphazero.search.selfplay import BuiltInSearch
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.algorithms.alphazero.trajectories import TrajectoryBuffer
from sparring.core.algorithm import Experience
from sparring.core.arrays import Actions, Ints
from sparring.core.predictor import Predictor
from sparring.games.game import Game
from sparring.games.random_play import random_moves


class SelfplayActor:
    def __init__(
        self, settings: AlphaZeroSettings, game: Game, predictor: Predictor, seed: Sequence[int]
    ) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._trajectories = TrajectoryBuffer(game, settings.selfplay)
        self._search = (
            PluginSearch(plugin, game.encoding, predictor, self._rng)
            if (plugin := SEARCH.load(settings))
            else BuiltInSearch(
                settings.search, game, predictor, self._rng, self._trajectories.plies
            )
        )
        self._rows = np.arange(settings.selfplay.games, dtype=np.int32)
        self._env = game.env(len(self._rows))
        # The first games are cut off at random, so that samples flow from the first ply on.
        self._caps = self._rng.integers(settings.selfplay.max_plies, size=len(self._rows)) + 1
        longest = settings.selfplay.opening_plies + settings.selfplay.max_plies
        self._played = np.zeros((len(self._rows), longest), np.uint16)
        self._lengths = np.zeros(len(self._rows), np.intp)
        self._open(self._rows)
        self._positions = self._env.observe(self._rows)

    def step(self) -> Experience | None:
        ply = self._search.choose(self._env, self._rows, self._positions)
        self._trajectories.write(self._positions, ply)
        self._play(self._rows, ply.played)
        self._positions = self._env.observe(self._rows)
        over = self._rows[(self._positions.endings != 0) | (self._trajectories.plies >= self._caps)]
        if not len(over):
            return None
        experience = self._trajectories.collect(over, self._positions.select(over))
        shown = {"game": self._played[over[0], : self._lengths[over[0]]].copy()}  # for people
        self._caps[over] = self._settings.selfplay.max_plies
        self._open(over)
        self._positions = self._positions.replaced(over, self._env.observe(over))
        return dataclasses.replace(experience, arrays={**experience.arrays, **shown})

    def _play(self, rows: Ints, actions: Actions) -> None:
        self._env.play(rows, actions)
        self._played[rows, self._lengths[rows]] = actions
        self._lengths[rows] += 1

    def _open(self, rows: Ints) -> None:
        """Begin new games with a few random plies; without them only a few openings survive."""
        self._env.reset(rows)
        self._lengths[rows] = 0
        plies = self._rng.integers(self._settings.selfplay.opening_plies + 1, size=len(rows))
        positions = self._env.observe(rows)
        while (going := np.flatnonzero(plies > 0)).size:
            rows, plies = rows[going], plies[going] - 1
            self._play(rows, random_moves(positions.select(going), self._rng))
            positions = self._env.observe(rows)
            if (ended := positions.endings != 0).any():
                self._env.reset(rows[ended])
                plies[ended] = self._lengths[rows[ended]] = 0
