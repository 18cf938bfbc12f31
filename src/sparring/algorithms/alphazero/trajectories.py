"""The trajectories of self-play's unfinished games, and the samples that they become."""

from typing import NamedTuple

import numpy as np

from sparring.algorithms.algorithm import Experience
from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import Selfplay
from sparring.games.game import Game, Positions
from sparring.kernels.arrays import Actions, Array, Floats, Ints, spans, untouched_zeros

LEAST_SHARE = 2**-14  # float16 holds less only as a subnormal, which NumPy is slow to make


class Ply(NamedTuple):
    """One searched move in each of B games, which had M legal moves between them."""

    moves: Actions  # [M]
    policy: Array  # [M], the training target
    played: Actions  # [B]
    values: Array  # [B], the search's, for the side to move
    strayed: Array | bool = False  # [B], whether the move was played only to explore


def td_targets(estimates: Array, players: Array, last: float, decays: Array) -> list[float]:
    """TD(lambda) returns of one game, each for its mover. `last` is for player 0."""
    targets, future = [], last
    backwards = (column[::-1].tolist() for column in (estimates, players, decays))
    for estimate, player, decay in zip(*backwards, strict=True):
        sign = 1 if player == 0 else -1
        future = decay * future + (1 - decay) * sign * estimate
        targets.append(sign * future)
    return targets[::-1]


class TrajectoryBuffer:
    """One trajectory for each game. Memory that no game has written to costs nothing."""

    def __init__(self, game: Game, settings: Selfplay) -> None:
        games, plies, encoding = settings.games, settings.max_plies, game.encoding
        self.plies = np.zeros(games, np.int64)
        self._settings = settings
        self._ply_starts = np.arange(games) * plies
        self._observations = np.zeros(
            (games * plies, encoding.observation_size), encoding.observation_dtype
        )
        self._counts = np.zeros(games * plies, np.int32)
        self._players = np.zeros(games * plies, np.int8)
        self._values = np.zeros(games * plies, np.float32)
        self._strayed = np.zeros(games * plies, np.bool_)
        self._move_starts = self._ply_starts * game.max_moves
        self._moves_written = np.zeros(games, np.int64)
        self._moves = untouched_zeros(games * plies * game.max_moves, np.uint16)
        self._policy = untouched_zeros(len(self._moves), np.float16)

    def write(self, positions: Positions, ply: Ply) -> None:
        """Record one ply of the first games, as many as there are positions."""
        games = slice(len(positions.counts))
        steps = self._ply_starts[games] + self.plies[games]
        self._observations[steps] = positions.observations
        self._counts[steps] = positions.counts
        self._players[steps] = positions.players
        self._values[steps] = ply.values
        self._strayed[steps] = ply.strayed
        cells = spans(self._move_starts[games] + self._moves_written[games], positions.counts)
        self._moves[cells] = ply.moves
        self._policy[cells] = ply.policy * (ply.policy > LEAST_SHARE)
        self.plies[games] += 1
        self._moves_written[games] += positions.counts

    def collect(self, rows: Ints, final: Positions, lengths: Array) -> Experience:
        """Turn these games into samples, and clear their trajectories. Their `lengths` count the
        plies of their openings too."""
        steps = spans(self._ply_starts[rows], self.plies[rows])
        cells = spans(self._move_starts[rows], self._moves_written[rows])
        samples = Samples(
            self._observations[steps],
            self._counts[steps],
            np.concatenate([self._targets(row, final, i) for i, row in enumerate(rows)]),
            self._moves[cells],
            self._policy[cells],
        )
        # For each game: the first player's result, and an ending of 0 if it was cut off.
        for_first_player = np.where(final.players == 0, final.results, -final.results)
        games = {"results": for_first_player, "endings": final.endings}
        outcomes = np.where(final.endings, for_first_player, np.nan).repeat(self.plies[rows])
        outcomes = np.where(self._players[steps], 0 - outcomes, outcomes)
        origins = Origins.of_games(self.plies[rows], lengths, outcomes)
        self.plies[rows] = self._moves_written[rows] = 0
        arrays = samples._asdict() | origins._asdict() | games
        return Experience(arrays, samples=len(steps), games=len(rows))

    def _targets(self, row: int, final: Positions, index: int) -> Floats:
        steps = slice(self._ply_starts[row], self._ply_starts[row] + self.plies[row])
        estimates, players = self._values[steps], self._players[steps]
        if final.endings[index]:
            last, player = final.results[index], final.players[index]
        else:  # it was cut off
            last, player = estimates[-1], players[-1]
        for_first = float(-last if player else last)
        # What follows a move that was played only to explore says nothing of the position before.
        decays = self._settings.td_lambda * ~self._strayed[steps]
        targets = td_targets(estimates, players, for_first, decays)
        return np.clip(np.array(targets, np.float32), -1, 1)
