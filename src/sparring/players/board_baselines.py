"""Board-game opponents that need no training."""

import numpy as np

from sparring.core.arrays import Actions, row_argmax
from sparring.core.player import Player
from sparring.games.game import Game
from sparring.games.player import Turn
from sparring.games.random_play import random_moves

WINNING = 1e6


class RandomPlayer(Player[Turn]):
    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self._rng = rng

    def act(self, turn: Turn) -> Actions:
        return random_moves(turn.positions, self._rng)


class GreedyPlayer(Player[Turn]):
    """Wins in one if it can, else takes the biggest piece, else moves at random."""

    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self._game = game
        self._rng = rng

    def act(self, turn: Turn) -> Actions:
        now = turn.positions
        rows = np.repeat(turn.rows, now.counts)
        after = turn.env.observe_after(rows, now.moves.reshape(-1, 1), np.ones_like(rows))
        mine = after.players == np.repeat(now.players, now.counts)
        wins = (after.endings != 0) & (after.results == np.where(mine, 1, -1))
        ties = self._rng.random(len(rows)) / 1000
        return now.moves[row_argmax(WINNING * wins + self._game.gains(now) + ties, now.counts)]


PLAYERS: dict[str, type[RandomPlayer | GreedyPlayer]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
}
