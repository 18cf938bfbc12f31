"""OpenSpiel games that no algorithm here can learn, such as backgammon, played state by state."""

import random
from typing import Any

import numpy as np

from sparring.errors import InputError, quoted
from sparring.games.hidden import ENDED, Decisions, Steps
from sparring.kernels.arrays import Array, Ints
from sparring.openspiel.loading import load_spiel, shared_flaw
from sparring.openspiel.text_view import flaw_of_view


class LargeGame:
    def __init__(self, name: str) -> None:
        self.name = name
        self.spiel = load_spiel(name)
        if flaw := shared_flaw(self.spiel) or flaw_of_view(self.spiel):
            raise InputError(f"no other player can play {quoted(name)}: {flaw}")

    def deals(self, count: int, rng: np.random.Generator) -> "StateDeals":
        return StateDeals(self.spiel, rng.integers(2**31, size=count, dtype=np.int32))


class StateDeals:
    """A deal is a seed for its chance events, and its node is its own number."""

    def __init__(self, game: Any, seeds: Array) -> None:
        self.cards = seeds
        self._game = game
        self._states: list[Any] = []
        self._chance: list[random.Random] = []

    def start(self) -> Steps:
        self._states = [self._game.new_initial_state() for _ in self.cards]
        self._chance = [random.Random(seed) for seed in self.cards.tolist()]
        return self._settle(np.arange(len(self.cards), dtype=np.int32))

    def observe(self, deals: Ints, nodes: Ints) -> Decisions:
        legal = np.zeros((len(deals), self._game.num_distinct_actions()), np.bool_)
        for row, deal in zip(legal, deals, strict=True):
            row[self._states[deal].legal_actions()] = True
        players = np.array([self._states[deal].current_player() for deal in deals])
        nothing = np.zeros((len(deals), 0), np.float32)
        return Decisions(np.arange(len(deals)), nothing, players, legal, nothing)

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps:
        for deal, action in zip(deals, actions.tolist(), strict=True):
            self._states[deal].apply_action(action)
        return self._settle(deals)

    def state(self, node: int) -> Any:
        return self._states[node]

    def _settle(self, deals: Ints) -> Steps:
        steps = Steps(deals.copy(), np.zeros(len(deals), np.float32))
        for row, deal in enumerate(deals):
            state = self._states[deal]
            while state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(self._chance[deal].choices(outcomes, chances)[0])
            if state.is_terminal():
                steps.nodes[row], steps.values[row] = ENDED, state.player_return(0)
        return steps
