"""OpenSpiel's own algorithms as opponents."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from sparring.games.player import Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions, Array
from sparring.openspiel.entry import spiel_game_of
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import every_infoset
from sparring.openspiel.perfect import OpenSpielEnv
from sparring.openspiel.player import PolicyPlayer
from sparring.players.seat import Seat

UCT_C, ROLLOUTS, TREE_MEGABYTES = 2.0, 1, 1000  # as in OpenSpiel's example

_solved: dict[tuple[str, int], dict[bytes, Array]] = {}


def start_baseline(name: str, options: Mapping[str, int], seat: Seat) -> Player[Any]:
    if name == "mcts":
        return MctsPlayer(options["simulations"], seat.on_step)
    if name == "cfr":
        policy = CfrPolicy(spiel_game_of(seat.game), options["iterations"], seat.on_step)
        return PolicyPlayer(policy)
    return PolicyPlayer(_uniform_policy)


def _uniform_policy(observations: Array, legal: Array) -> Array:
    return np.asarray(legal / legal.sum(axis=1, keepdims=True))


class MctsPlayer(Player[Turn]):
    """UCT with random rollouts, which backs up proven results."""

    def __init__(self, simulations: int, on_step: Callable[[], None]) -> None:
        self._simulations = simulations
        self._on_step = on_step

    def act(self, turn: Turn) -> Actions:
        assert isinstance(turn.env, OpenSpielEnv)
        actions = []
        for row, draw in zip(turn.rows, self.games.draws.next(turn.rows), strict=True):
            self._on_step()
            state, seed = turn.env.state(row), int(draw * 2**31)
            rollouts = pyspiel.RandomRolloutEvaluator(ROLLOUTS, seed)
            limits = self._simulations, TREE_MEGABYTES
            bot = pyspiel.MCTSBot(state.get_game(), rollouts, UCT_C, *limits, True, seed, False)
            actions.append(bot.step(state))
        return np.array(actions, np.uint16)


class CfrPolicy:
    """The average policy of tabular CFR+. A process solves a game once, when it is first asked."""

    def __init__(self, game: SpielGame, iterations: int, on_step: Callable[[], None]) -> None:
        self._game = game
        self._iterations = iterations
        self._on_step = on_step

    def __call__(self, observations: Array, legal: Array) -> Array:
        if (key := (self._game.name, self._iterations)) not in _solved:
            _solved[key] = self._solve()
        return np.array([_solved[key][observation.tobytes()] for observation in observations])

    def _solve(self) -> dict[bytes, Array]:
        probs = cfr_average_policy(self._game, self._iterations, self._on_step)
        observations = every_infoset(self._game).observations
        return {seen.tobytes(): row for seen, row in zip(observations, probs, strict=True)}


def cfr_average_policy(game: SpielGame, iterations: int, on_step: Callable[[], None]) -> Array:
    """[states, actions], in the order of `every_infoset`."""
    solver = pyspiel.CFRPlusSolver(game.spiel)
    for _ in range(iterations):
        on_step()
        solver.evaluate_and_update_policy()
    policy, infosets = solver.average_policy(), every_infoset(game)
    probs = np.zeros(infosets.legal.shape)
    for row, name in enumerate(infosets.names):
        for action, prob in policy.get_state_policy(name):
            probs[row, action] = prob
    return probs
