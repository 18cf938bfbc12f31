"""The average policy in a board match."""

import numpy as np

from sparring.games.player import Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions, pick
from sparring.openspiel.hidden import SpielEncoding
from sparring.openspiel.perfect import OpenSpielEnv
from sparring.openspiel.player import Policy


class BoardPolicyPlayer(Player[Turn]):
    """Samples from the policy in a board match of an OpenSpiel game."""

    def __init__(self, encoding: SpielEncoding, policy: Policy) -> None:
        self._encoding = encoding
        self._policy = policy

    def act(self, turn: Turn) -> Actions:
        assert isinstance(turn.env, OpenSpielEnv)
        states = [turn.env.state(row) for row in turn.rows]
        observations = np.array([self._encoding.observe(state) for state in states], np.float16)
        legal = np.array([state.legal_actions_mask() for state in states], np.bool_)
        probs = self._policy(observations, legal)
        return pick(probs, self.games.draws.next(turn.rows)).astype(np.uint16)
