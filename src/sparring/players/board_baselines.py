"""Board-game opponents that need no training."""

from collections.abc import Mapping

import numpy as np

from sparring.games.game import Game
from sparring.games.player import Player
from sparring.games.random_play import nth_moves
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions, offsets
from sparring.players.seat import Seat

WINNING = 1e6


class RandomPlayer(Player[Turn]):
    def act(self, turn: Turn) -> Actions:
        places = self.games.draws.next(turn.rows) * turn.positions.counts
        return nth_moves(turn.positions, places.astype(np.intp))


class GreedyPlayer(Player[Turn]):
    """Wins in one if it can, else takes the biggest piece, else moves at random."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def act(self, turn: Turn) -> Actions:
        now = turn.positions
        rows = np.repeat(turn.rows, now.counts)
        after = turn.env.observe_after(rows, now.moves.reshape(-1, 1), np.ones_like(rows))
        mine = after.players == np.repeat(now.players, now.counts)
        wins = (after.endings != 0) & (after.results == np.where(mine, 1, -1))
        worths = WINNING * wins + self._game.gains(now)
        starts = offsets(now.counts)[:-1]
        is_best = worths == np.repeat(np.maximum.reduceat(worths, starts), now.counts)
        ties = np.add.reduceat(is_best, starts, dtype=np.intp)
        places = (self.games.draws.next(turn.rows) * ties).astype(np.intp)
        chosen: Actions = now.moves[is_best][ties.cumsum() - ties + places]
        return chosen


def start_baseline(name: str, options: Mapping[str, int], seat: Seat) -> Player[Turn]:
    return GreedyPlayer(seat.game.board_game()) if name == "greedy" else RandomPlayer()
