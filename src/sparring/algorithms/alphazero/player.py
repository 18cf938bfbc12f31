"""The agent at full strength, with no exploration."""

import numpy as np

from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.settings import Search
from sparring.games.game import Game
from sparring.games.player import Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions, Floats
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
    def __init__(self, game: Game, predictor: Predictor, simulations: int) -> None:
        self._searcher = full_strength(game, predictor, simulations)
        self._games_at_once = max(1, MOST_NODES_AT_ONCE // simulations)

    def act(self, turn: Turn) -> Actions:
        return self.appraise(turn)[0]

    def appraise(self, turn: Turn) -> tuple[Actions, Floats]:
        """Each game's best move, and its value for the side to move."""
        moves, values = [], []
        for start in range(0, len(turn.rows), self._games_at_once):
            part = np.arange(start, min(start + self._games_at_once, len(turn.rows)))
            roots = turn.positions.select(part)
            summary = self._searcher.search(turn.env, turn.rows[part], roots)
            moves.append(summary.moves[summary.best])
            values.append(summary.root_values())
        return np.concatenate(moves), np.concatenate(values)
