"""Self-play: hundreds of games, one ply at a time."""

import dataclasses
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sparring.algorithms.algorithm import MAX_SIMULATIONS, Experience
from sparring.algorithms.alphazero.plugins.search import PluginSearch
from sparring.algorithms.alphazero.search.selfplay import BuiltInSearch
from sparring.algorithms.alphazero.settings import (
    MAX_TREE_NODES,
    SEARCH_SLOT,
    AlphaZeroSettings,
)
from sparring.algorithms.alphazero.trajectories import Ply, TrajectoryBuffer
from sparring.algorithms.plugins.loading import load_plugin
from sparring.algorithms.trainer import Effort
from sparring.games.game import BatchedEnv, Game, Positions
from sparring.games.random_play import random_moves
from sparring.kernels.arrays import Actions, Arrays, Ints
from sparring.runtime.predictor import Predictor


class SelfplaySearch(Protocol):
    def set_simulations(self, simulations: int) -> None: ...

    def choose(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Ply: ...


class SelfplayActor:
    def __init__(
        self, settings: AlphaZeroSettings, game: Game, predictor: Predictor, seed: Sequence[int]
    ) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._trajectories = TrajectoryBuffer(game, settings.selfplay)
        self._game = game
        self._search = self._new_search(predictor)
        games = self._wanted = settings.selfplay.games
        self._env, self._caps = game.env(games), np.zeros(games, np.int64)
        longest = settings.selfplay.opening_plies + settings.selfplay.max_plies
        self._played, self._lengths = (
            np.zeros((games, longest), np.uint16),
            np.zeros(games, np.intp),
        )
        self._is_whole = np.ones(games, np.bool_)  # whether `_played` goes back to the start
        self._rows = np.zeros(0, np.int32)  # the games under way, which are always the first
        self._positions = self._add_games()

    def steer(self, effort: Effort) -> None:
        search, games = self._settings.search, self._settings.selfplay.games
        simulations = min(effort.get("simulations") or search.simulations, MAX_SIMULATIONS)
        self._wanted = min(effort.get("games") or games, games, MAX_TREE_NODES // simulations)
        self._search.set_simulations(simulations)

    def step(self) -> Experience | None:
        if self._wanted > len(self._rows):
            self._positions = self._add_games()
        rows = self._rows
        ply = self._search.choose(self._env, rows, self._positions)
        self._trajectories.write(self._positions, ply)
        self._play(rows, ply.played)
        self._positions = self._env.observe(rows)
        cut_off = (self._trajectories.plies[rows] >= self._caps[rows]) | (rows >= self._wanted)
        over = rows[(self._positions.endings != 0) | cut_off]
        if not len(over):
            return None
        final = self._positions.select(over)
        experience = self._trajectories.collect(over, final, self._lengths[over])
        shown = self._shown(over)
        self._caps[over] = self._settings.selfplay.max_plies
        self._open(over)
        self._positions = self._positions.replaced(over, self._env.observe(over))
        if self._wanted < len(rows):
            self._rows = rows[: self._wanted]
            self._positions = self._positions.select(self._rows)
        return dataclasses.replace(experience, arrays={**experience.arrays, **shown})

    def _new_search(self, predictor: Predictor) -> SelfplaySearch:
        if plugin := load_plugin(SEARCH_SLOT, self._settings):
            return PluginSearch(plugin, self._game.encoding, predictor, self._rng)
        plies = self._trajectories.plies
        return BuiltInSearch(self._settings.search, self._game, predictor, self._rng, plies)

    def _shown(self, over: Ints) -> Arrays:
        """One of those games, for people to look at."""
        whole = over[self._is_whole[over]]
        if not len(whole):
            return {}
        return {"game": self._played[whole[0], : self._lengths[whole[0]]].copy()}

    def _add_games(self) -> Positions:
        """They are cut off at random, so that samples flow from their first ply on."""
        rows = np.arange(self._wanted, dtype=np.int32)
        self._rows, new = rows, rows[len(self._rows) :]
        self._caps[new] = self._rng.integers(self._settings.selfplay.max_plies, size=len(new)) + 1
        self._open(new)
        return self._env.observe(rows)

    def _play(self, rows: Ints, actions: Actions) -> None:
        self._env.play(rows, actions)
        self._played[rows, self._lengths[rows]] = actions
        self._lengths[rows] += 1

    def _open(self, rows: Ints) -> None:
        """Begin new games with a few random plies; without them only a few openings survive."""
        self._env.reset(rows)
        self._lengths[rows], self._is_whole[rows] = 0, True
        plies = self._rng.integers(self._settings.selfplay.opening_plies + 1, size=len(rows))
        positions = self._env.observe(rows)
        while (plies > 0).any():
            going = np.flatnonzero(plies > 0)
            rows, plies = rows[going], plies[going] - 1
            self._play(rows, random_moves(positions.select(going), self._rng))
            positions = self._env.observe(rows)
            ended = positions.endings != 0
            if ended.any():
                self._env.reset(rows[ended])
                plies[ended] = self._lengths[rows[ended]] = 0
