"""The agent at full strength, with no exploration."""

from collections.abc import Iterator

import numpy as np

from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.search.summary import Summary
from sparring.algorithms.alphazero.settings import Search
from sparring.games.game import Game
from sparring.games.player import Player
from sparring.games.turn import Appraisal, Turn
from sparring.kernels.arrays import Actions
from sparring.runtime.predictor import Predictor

SIMULATIONS_A_ROOT_MOVE = 8
PLAY_VALUE_SCALE = 0.3
MOST_NODES_AT_ONCE = 400_000  # about 250 MB of tree


def full_strength(game: Game, predictor: Predictor, simulations: int) -> Searcher:
    settings = Search(
        simulations=simulations,
        root_moves=min(max(simulations // SIMULATIONS_A_ROOT_MOVE, 8), 256),
        value_scale=PLAY_VALUE_SCALE,
        foresee_wins=True,
    )
    return Searcher(game, predictor, settings)


class SearchPlayer(Player[Turn]):
    games_at_once = 64

    def __init__(self, game: Game, predictor: Predictor, simulations: int) -> None:
        self._searcher = full_strength(game, predictor, simulations)
        self._games_a_tree = max(1, MOST_NODES_AT_ONCE // simulations)

    def act(self, turn: Turn) -> Actions:
        return np.concatenate([summary.moves[summary.best] for summary in self._searches(turn)])

    def appraise(self, turn: Turn) -> list[Appraisal]:
        appraisals = []
        for summary in self._searches(turn):
            actions, values = summary.moves[summary.best].tolist(), summary.root_values().tolist()
            for root, (action, value) in enumerate(zip(actions, values, strict=True)):
                appraisals.append(Appraisal(value, tuple(self._searcher.line(root, action))))
        return appraisals

    def _searches(self, turn: Turn) -> Iterator[Summary]:
        """Of as many games as a tree has room for. Each takes the place of the last."""
        for start in range(0, len(turn.rows), self._games_a_tree):
            part = np.arange(start, min(start + self._games_a_tree, len(turn.rows)))
            yield self._searcher.search(turn.env, turn.rows[part], turn.positions.select(part))
