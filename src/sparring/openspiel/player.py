"""Players of OpenSpiel games with chance or hidden information, and their game loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparring.games.hidden import ENDED, Decisions, Steps
from sparring.games.player import Player
from sparring.kernels.arrays import Array, Ints, pick
from sparring.openspiel.text_view import forfeit_payoff

FORFEIT = -1
"""In place of an action: the game ends there."""

Policy = Callable[[Array, Array], Array]
"""Probabilities [K, A], from observations and which actions are legal."""


class SpielTurn(NamedTuple):
    """The B games in which a player is to act. They fall into K information states."""

    rows: Ints  # [B]
    infosets: Array  # [B], indices into the next two
    observations: Array  # [K, observation_size]
    legal: Array  # [K, A] bool
    states: Callable[[], list[Any]]  # [B]. They hold what is hidden, so only a text view reads them


class PlayableDeals(Protocol):
    """As `games.hidden.Deals` has it, with OpenSpiel's own state at each node."""

    def start(self) -> Steps: ...

    def observe(self, deals: Ints, nodes: Ints) -> Decisions: ...

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps: ...

    def state(self, node: int) -> Any: ...


class PolicyPlayer(Player[SpielTurn]):
    """Samples its actions from a policy."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def act(self, turn: SpielTurn) -> Array:
        probs = self.policy(turn.observations, turn.legal).astype(np.float64)
        return pick(probs[turn.infosets], self.games.draws.next(turn.rows))


def play_out(deals: PlayableDeals, seats: Sequence[Player[SpielTurn]]) -> Array:
    """Player 0's payoff in each deal. The players have been restarted."""
    nodes, payoffs = deals.start()
    while (rows := np.flatnonzero(nodes != ENDED).astype(np.int32)).size:
        here = deals.observe(rows, nodes[rows])
        actions = np.zeros(len(rows), np.intp)
        for seat, player in enumerate(seats):
            mine = here.players == seat
            if mine.any():
                due, places = mine[here.infosets], np.cumsum(mine) - 1
                seen = places[here.infosets[due]], here.observations[mine], here.legal[mine]
                states = functools.cache(functools.partial(_states, deals, nodes[rows[due]]))
                actions[due] = player.act(SpielTurn(rows[due], *seen, states))
        for row in rows[actions == FORFEIT]:
            payoffs[row], nodes[row] = forfeit_payoff(deals.state(nodes[row])), ENDED
        going = actions != FORFEIT
        assert here.legal[here.infosets, actions][going].all()
        nodes[rows[going]], values = deals.step(rows[going], nodes[rows[going]], actions[going])
        payoffs[rows[going]] += values
    return payoffs


def _states(deals: PlayableDeals, nodes: Ints) -> list[Any]:
    return [deals.state(node) for node in nodes]
