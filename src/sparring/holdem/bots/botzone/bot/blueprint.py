"""The trained strategy in one real hand, whose bets are translated to its own sizes."""

import random
from typing import List, Sequence, Tuple

import numpy as np

from .betting import CALL, FOLD, STACK, Sizes, State, Step
from .cards import HOLES, Array, Board
from .networks import Networks

BOARD_SIZES = (0, 3, 4, 5)


class Blueprint:
    """It is at the deal until it is told of actions."""

    def __init__(
        self, networks: Networks, sizes: Sizes, order: Sequence[int], rng: random.Random
    ) -> None:
        self.real = State()
        self._networks, self._sizes, self._rng = networks, sizes, rng
        self._own = self._exact = State(tuple(order))  # in its own order of play
        self._path: List[Step] = []
        self._exact_path: List[Step] = []
        self._taken: List[Tuple[int, List[Step], State, int]] = []

    def follow(self, action: int) -> None:
        choice = self._translated(action)
        self._taken.append((self.real.actor, self._path, self._own, choice))
        own_action = self._own.trained_choices(self._sizes)[choice][1]
        self._path = [*self._path, (self._own, own_action)]
        self._exact_path = [*self._exact_path, (self._exact, action)]
        self._own, self._exact = self._own.after(own_action), self._exact.after(action)
        self.real = self.real.after(action)
        if self._own.ending or (self._own.owed > 0) != (self.real.owed > 0):
            # The translated hand is all-in and the real one is not. The policy gets the real one.
            self._own, self._path = self._exact, self._exact_path

    def policy(self, board: Board) -> Tuple[List[int], Array]:
        """Its A real actions, and their chances [holes, A]."""
        return self._real_actions(), self._probs(board, self._path, self._own)

    def ranges(self, board: Board) -> Array:
        """[seat, holes], if both had played by it so far."""
        ranges = np.ones((2, len(HOLES)))
        for seat, path, state, choice in self._taken:
            ranges[seat] *= self._probs(board, path, state)[:, choice]
        return ranges

    def _probs(self, board: Board, path: Sequence[Step], state: State) -> Array:
        places = [place for place, _ in state.trained_choices(self._sizes)]
        return self._networks.policy(board[: BOARD_SIZES[state.street]], path, state, places)

    def _real_actions(self) -> List[int]:
        """The real pot may differ from its own, so a size is carried over in pots."""
        return [
            action
            if action in (FOLD, CALL)
            else self.real.raise_by(STACK if action == STACK else self._own.pots(action))
            for _, action in self._own.trained_choices(self._sizes)
        ]

    def _translated(self, action: int) -> int:
        """Which of its choices the action stands for, by the pseudo-harmonic rule."""
        offered = self._real_actions()
        if action in offered:
            return len(offered) - 1 if action == STACK else offered.index(action)
        choices, bet = self._own.trained_choices(self._sizes), self.real.pots(action)
        sizes = [(self._own.pots(a), n) for n, (_, a) in enumerate(choices) if a > CALL]
        if not sizes:
            return offered.index(CALL)
        small, below = max([size for size in sizes if size[0] <= bet] or sizes[:1])
        large, above = min([size for size in sizes if size[0] >= bet] or sizes[-1:])
        chance = (large - bet) * (1 + small) / (max(large - small, 1e-12) * (1 + bet))
        return below if self._rng.random() < chance else above
