"""Search at the table: solves each street when it begins, from both players' ranges.

The first ranges are the blueprint's, unless a raise before the flop had to be solved for. A later
street, and an opponent's bet that is not in the tree, are solved safely (Brown and Sandholm, arXiv
1705.02955). Nothing here is random, or depends on the agent's own cards.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import BOARD_SIZES, FLOP, RIVER, TURN
from sparring.holdem.cards.ranges import EveryHole, TrackedRange, floored
from sparring.holdem.player import HoldemStrategy, values_of
from sparring.holdem.rules.betting import ACTED, ACTOR, STREET, Betting
from sparring.holdem.rules.translation import neighbours
from sparring.holdem.search.gadget import (
    AFTER_A_NEW_OPENING,
    AFTER_A_NEW_SIZE,
    AT_A_STREETS_START,
    Gadget,
    Trust,
)
from sparring.holdem.search.openings import Openings
from sparring.holdem.search.solved import OWN_SLACK, Solved
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import DISTINCT
from sparring.holdem.solver.tree import grow_subgame
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.estimates import turn_values
from sparring.holdem.values.flop_search import FLOP_ITERATIONS, flop_solver
from sparring.holdem.values.names import NO_VALUES, PREFLOP, TURN_VALUES, turns_learned
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, Arrays, Floats, Ints

SIZES = {
    TURN: StreetSizes.alike([(0.5, 1), (1,), ()]),
    RIVER: StreetSizes.alike([(0.5, 1, 2), (0.5, 1, 2), (1,), ()]),
}
LOOKAHEAD = StreetSizes.alike([(0.75,), (1,), ()], all_in=2)  # the river, as seen from the turn
ITERATIONS = {0: 600, FLOP: FLOP_ITERATIONS, TURN: 160, RIVER: 200}
RIVER_SAMPLES = {TURN: 4, RIVER: 1}
OWN_FLOOR, THEIR_FLOOR = 1e-6, 0.02  # of a range, spread over all holes: none is impossible
KEPT_SOLUTIONS = 32

Actions = tuple[int, ...]  # from the deal
Board = tuple[int, ...]


class _Start(NamedTuple):
    """Of a solve."""

    ranges: Array  # [seat, holes]
    limits: Array | None = None  # of the opponent's holes, if it is to be safe
    trust: Trust = AT_A_STREETS_START


class Resolver:
    def __init__(
        self,
        betting: Betting,
        blueprint: HoldemStrategy,
        first_street: int,
        on_step: Callable[[], None],
    ) -> None:
        self.betting, self.blueprint, self.first_street = betting, blueprint, first_street
        self._on_step = on_step
        weights = _values_of(blueprint) if first_street == FLOP else {}
        self._network = ValueNetwork(weights, TURN_VALUES) if weights else None
        self._openings = Openings(betting, weights) if f"{PREFLOP}.gains" in weights else None
        # Not `lru_cache` on the bound method: that cycle would keep the model after its last use.
        self._solutions: dict[tuple[int, Actions, Board], Solved] = {}

    def solves(self, actions: Actions, street: int) -> bool:
        """Whether it answers for that street. The blueprint does otherwise."""
        if street >= self.first_street:
            return True
        return self._openings is not None and not self._openings.street.has(actions)

    def policy(self, actions: Actions, board: Board) -> tuple[Ints, Floats]:
        """Where it `solves`: the actor's A actions and their chances [holes, A]."""
        seat = int(self._state_after(actions)[0, ACTOR])
        solved, node = self._locate(seat, actions, board)
        children = solved.tree.children(node)
        return solved.tree.actions[children], solved.probs[children].T

    def _locate(self, seat: int, actions: Actions, board: Board) -> tuple[Solved, int]:
        """The solution that holds the last action, or that begins with the board's street."""
        states = self._states(actions)
        street, begun = BOARD_SIZES.index(len(board)), states[:, STREET].tolist()
        solved, node = self._solved(seat, actions[: begun.index(street)], board), 0
        for count in range(begun.index(street), len(actions)):
            if child := solved.tree.child(node, actions[count]):
                node = child
            else:
                solved, node = self._solved(seat, actions[: count + 1], board), 0
        return solved, node

    def _solved(self, seat: int, actions: Actions, board: Board) -> Solved:
        """Keeps the solutions that were used last."""
        key = seat, actions, board
        solved = self._solutions.pop(key, None) or self._solve(*key)
        self._solutions[key] = solved
        for oldest in list(self._solutions)[:-KEPT_SOLUTIONS]:
            self._solutions.pop(oldest, None)
        return solved

    def _solve(self, seat: int, actions: Actions, board: Board) -> Solved:
        if not actions:
            assert self._openings
            trained = self._openings.as_trained()
            return Solved(trained, seat, trained.ranges)
        state = self._state_after(actions)
        if state[0, ACTED]:
            start = self._after_new_size(seat, actions, board)
        elif self.solves(actions, state[0, STREET] - 1):
            start = self._after_card(seat, actions, board)
        else:
            start = _Start(_floored(self._blueprint_ranges(actions, np.array(board)), seat, board))
        solver, gadget = self._solver(state, board, start.ranges), None
        if start.limits is not None:
            pot = 2 * int(self.betting.stakes(state)[0])
            gadget = Gadget(solver, seat, start.limits, start.trust, pot)
        for _ in range(ITERATIONS[int(state[0, STREET])]):
            self._on_step()
            (gadget or solver).iterate()
        return Solved(solver, seat, gadget.ranges() if gadget else solver.ranges)

    def _solver(self, state: Ints, board: Board, ranges: Array) -> Solver:
        street = int(state[0, STREET])
        if not street:
            assert self._openings
            return self._openings.solver(state, ranges)
        if street == FLOP:
            assert self._network
            ranked = functools.partial(_ranked_flop, board)
            return flop_solver(self.betting, state, ranked, ranges, self._network)[0]
        sizes = {RIVER: LOOKAHEAD} | {street: SIZES[street]}
        subgame = grow_subgame(self.betting, state, sizes, Pot())
        game = Game(subgame, Runouts(np.array(board), ranges, DISTINCT), ranges)
        return Solver(game, samples=RIVER_SAMPLES[street])

    def _after_card(self, seat: int, actions: Actions, board: Board) -> _Start:
        """A safe start measured no better on the flop."""
        street = BOARD_SIZES.index(len(board))
        solved, leaf = self._locate(seat, actions, board[: BOARD_SIZES[street - 1]])
        ranges, limits = solved.ranges_at(leaf), None
        if street == RIVER:
            limits = solved.river_limits(leaf, board[-1])
        elif street == TURN:
            assert self._network
            state, turn = solved.tree.states[[leaf]], np.array(board)
            limits = turn_values(self._network, self.betting, state, turn, ranges, 1 - seat)
        return _Start(_floored(ranges, seat, board), limits)

    def _after_new_size(self, seat: int, actions: Actions, board: Board) -> _Start:
        """The limits are what the opponent's holes could have had instead of its bet."""
        solved, node = self._locate(seat, actions[:-1], board)
        tree, ranges = solved.tree, solved.ranges_at(node)
        if tree.states[node, ACTOR] != seat:
            trust = AFTER_A_NEW_SIZE if board else AFTER_A_NEW_OPENING
            return _Start(ranges, solved.limits(node), trust)
        # Only a question can have the agent bet off its own tree.
        offered = tree.actions[tree.children(node)].tolist()
        sizes = neighbours(self.betting, tree.states[[node]], offered, actions[-1])
        ranges[seat] *= OWN_SLACK + sum(p * solved.probs[tree.child(node, a)] for a, p in sizes)
        return _Start(ranges)

    def _blueprint_ranges(self, actions: Actions, board: Array) -> Array:
        tracked = [TrackedRange.dealt(EveryHole(self.blueprint, board))] * 2
        for state, action in zip(self._states(actions)[:, None], actions, strict=False):
            actor = state[0, ACTOR]
            parts = tracked[actor].choices(state)
            sizes = neighbours(self.betting, state, [*parts], action)
            tracked[actor] = tracked[actor].mixed([(parts[size], share) for size, share in sizes])
            tracked = [each.after(state, action) for each in tracked]
        return np.array([each.weights() for each in tracked])

    def _state_after(self, actions: Actions) -> Ints:
        return self._states(actions)[-1:]

    def _states(self, actions: Actions) -> Ints:
        """Before each action, and after the last."""
        states = [self.betting.begin(1)]
        for action in actions:
            states.append(self.betting.after(states[-1], np.array([action])))
        return np.concatenate(states)


def _values_of(blueprint: HoldemStrategy) -> Arrays:
    if not turns_learned(weights := values_of(blueprint)):
        raise InputError(NO_VALUES)
    return weights


@functools.lru_cache(maxsize=2)
def _ranked_flop(flop: Board) -> RankedRunouts:
    return RankedRunouts(np.array(flop))


def _floored(ranges: Array, seat: int, board: Board) -> Array:
    floors = np.where(np.arange(2) == seat, OWN_FLOOR, THEIR_FLOOR)[:, None]
    return floored(ranges, np.array(board), floors)
