"""Search at the table: solves each street when it begins, from both players' ranges.

The first ranges are the blueprint's. An opponent's bet that is not in the tree starts a new
solve, which is safe (Brown and Sandholm, arXiv 1705.02955): no hole of the opponent's gains more
by that bet than the last solution already allowed it. Nothing here is random, or depends on the
agent's own cards.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import BOARD_SIZES, FLOP, RIVER, TURN
from sparring.holdem.cards.ranges import EveryHole, TrackedRange, possible_holes
from sparring.holdem.player import HoldemStrategy, values_of
from sparring.holdem.rules.betting import ACTED, ACTOR, STREET, Betting
from sparring.holdem.rules.translation import neighbours
from sparring.holdem.solver.discounting import GAMMA
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.sizes import StreetSizes
from sparring.holdem.solver.solver import Game, Solver
from sparring.holdem.solver.suits import DISTINCT
from sparring.holdem.solver.tree import StreetTree, grow_subgame
from sparring.holdem.values.equities import RankedRunouts
from sparring.holdem.values.flop_search import FLOP_ITERATIONS, flop_solver
from sparring.holdem.values.names import NO_VALUES, has_values
from sparring.holdem.values.network import ValueNetwork
from sparring.kernels.arrays import Array, Floats, Ints

SIZES = {
    TURN: StreetSizes.alike([(0.5, 1), (1,), ()]),
    RIVER: StreetSizes.alike([(0.5, 1, 2), (0.5, 1, 2), (1,), ()]),
}
LOOKAHEAD = StreetSizes.alike([(0.75,), (1,), ()], all_in=2)  # the river, as seen from the turn
ITERATIONS = {FLOP: FLOP_ITERATIONS, TURN: 160, RIVER: 200}
RIVER_SAMPLES = {TURN: 4, RIVER: 1}
# No hole is impossible. These shares of a range are spread over all holes, and after an action
# this much of the range before it is kept.
OWN_FLOOR, THEIR_FLOOR = 1e-6, 0.02
OWN_SLACK, THEIR_SLACK = 1e-6, 0.005
LEAST_ENTERING = 0.02
KEPT_SOLUTIONS = 32

Actions = tuple[int, ...]  # from the deal
Board = tuple[int, ...]


class _Solved(NamedTuple):
    """The N nodes that are left of one street, for one seat."""

    tree: StreetTree
    ranges: Array  # [seat, holes], at the root
    probs: Floats  # [N, holes], of the action that leads to each node
    limits: Floats  # [N, holes], the opponent's counterfactual values if it responds best

    def ranges_at(self, node: int, seat: int) -> Array:
        ranges = self.ranges.copy()
        while node:
            actor = self.tree.states[self.tree.parents[node], ACTOR]
            ranges[actor] *= self.probs[node] + (OWN_SLACK if actor == seat else THEIR_SLACK)
            node = self.tree.parents[node]
        return ranges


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
        self._network = _network_of(blueprint) if first_street == FLOP else None
        # Not `lru_cache` on the bound method: that cycle would keep the model after its last use.
        self._solutions: dict[tuple[int, Actions, Board], _Solved] = {}

    def policy(self, actions: Actions, board: Board) -> tuple[Ints, Floats]:
        """On a street that it searches: the actor's A actions and their chances [holes, A]."""
        seat = int(self._state_after(actions)[0, ACTOR])
        solved, node = self._locate(seat, actions, board)
        children = solved.tree.children(node)
        return solved.tree.actions[children], solved.probs[children].T

    def _locate(self, seat: int, actions: Actions, board: Board) -> tuple[_Solved, int]:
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

    def _solved(self, seat: int, actions: Actions, board: Board) -> _Solved:
        """Keeps the solutions that were used last."""
        key = seat, actions, board
        solved = self._solutions.pop(key, None) or self._solve(*key)
        self._solutions[key] = solved
        for oldest in list(self._solutions)[:-KEPT_SOLUTIONS]:
            self._solutions.pop(oldest, None)
        return solved

    def _solve(self, seat: int, actions: Actions, board: Board) -> _Solved:
        state, cards, limits = self._state_after(actions), np.array(board), None
        street = int(state[0, STREET])
        if state[0, ACTED]:
            ranges, limits = self._after_new_size(seat, actions, board)
        elif street > self.first_street:
            solved, node = self._locate(seat, actions, board[:-1])
            ranges = _floored(solved.ranges_at(node, seat), seat, cards)
        else:
            ranges = _floored(self._blueprint_ranges(actions, cards), seat, cards)
        solver = self._solver(state, cards, ranges)
        gadget = None if limits is None else _Gadget(solver, seat, limits)
        for _ in range(ITERATIONS[street]):
            self._on_step()
            (gadget or solver).iterate()
        trunk = solver.game.subgame[0]
        probs = np.ones((len(trunk.states), ranges.shape[1]), np.float32)
        for node in trunk.layout.decisions.tolist():
            probs[trunk.children(node)] = solver.policy(node)
        ranges = gadget.ranges() if gadget else solver.ranges
        return _Solved(trunk, ranges, probs, solver.values(1 - seat, range(len(probs)), best=True))

    def _solver(self, state: Ints, board: Array, ranges: Array) -> Solver:
        street = int(state[0, STREET])
        if street == FLOP:
            assert self._network
            return flop_solver(self.betting, state, RankedRunouts(board), ranges, self._network)[0]
        sizes = {RIVER: LOOKAHEAD} | {street: SIZES[street]}
        subgame = grow_subgame(self.betting, state, sizes, Pot())
        game = Game(subgame, Runouts(board, ranges, DISTINCT), ranges)
        return Solver(game, samples=RIVER_SAMPLES[street])

    def _after_new_size(
        self, seat: int, actions: Actions, board: Board
    ) -> tuple[Array, Array | None]:
        """The ranges, and what the opponent's holes could have had instead of its bet."""
        solved, node = self._locate(seat, actions[:-1], board)
        tree, ranges = solved.tree, solved.ranges_at(node, seat)
        if tree.states[node, ACTOR] != seat:
            return ranges, solved.limits[node] / ranges[seat].sum()
        # Only a question can have the agent bet off its own tree.
        offered = tree.actions[tree.children(node)].tolist()
        sizes = neighbours(self.betting, tree.states[[node]], offered, actions[-1])
        ranges[seat] *= OWN_SLACK + sum(p * solved.probs[tree.child(node, a)] for a, p in sizes)
        return ranges, None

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


def _network_of(blueprint: HoldemStrategy) -> ValueNetwork:
    if not has_values(weights := values_of(blueprint)):
        raise InputError(NO_VALUES)
    return ValueNetwork(weights)


def _floored(ranges: Array, seat: int, board: Array) -> Array:
    possible = possible_holes(board)
    floors = np.where(np.arange(2) == seat, OWN_FLOOR, THEIR_FLOOR)[:, None]
    totals = np.maximum(ranges @ possible, np.finfo(float).tiny)[:, None]
    return np.asarray(possible * (ranges / totals + floors / possible.sum()))


class _Gadget:
    """Each hole of the opponent's chooses between the subgame and its limit (Burch et al., AAAI
    2014). A little of each always enters, so that a bad bet is punished and not merely deterred."""

    def __init__(self, solver: Solver, seat: int, limits: Array) -> None:
        self._solver, self._seat, self._limits = solver, seat, limits
        self._regrets = np.zeros((2, len(limits)))  # for entering, and for taking the limit
        self._entered = np.zeros(len(limits))

    def iterate(self) -> None:
        solver, seat, totals = self._solver, self._seat, self._regrets.sum(axis=0)
        enters = np.divide(self._regrets[0], totals, out=np.ones_like(totals), where=totals > 0)
        reach = solver.ranges[1 - seat] * (LEAST_ENTERING + (1 - LEAST_ENTERING) * enters)
        solver.learn(seat, reach)
        gains = solver.learn(1 - seat, solver.ranges[seat]) - self._limits
        self._regrets = np.maximum(self._regrets + gains * [1 - enters, -enters], 0)
        solver.iterations += 1
        self._entered += solver.iterations**GAMMA * reach

    def ranges(self) -> Array:
        ranges = self._solver.ranges.copy()
        ranges[1 - self._seat] = self._entered / self._entered.sum()
        return ranges
