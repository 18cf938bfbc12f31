"""Judges a solved flop the slow way: every run-out, and every pair of holes by itself."""

import functools
import itertools

import numpy as np

from sparring.holdem.cards.deck import BITS, HOLES, format_cards, strength
from sparring.holdem.rules.betting import FOLDED, PUT, STATUS


class PairOracle:
    """It merges no suits, and takes only the tree and the strategy from the solver."""

    def __init__(self, solution, rake=(0, 0)):
        self.solver, self.lines, self.rake = solution._solver, solution._spot.lines, rake
        ranges = self.solver.game.ranges
        self.holes = [np.flatnonzero(weights) for weights in ranges]
        self.masks = [BITS[HOLES[own]].sum(axis=1) for own in self.holes]
        weights = np.outer(*(ranges[seat, own] for seat, own in enumerate(self.holes)))
        self.deals = weights * (self.masks[0][:, None] & self.masks[1] == 0)
        self.root = self.lines.follow([])[0]
        self.policy, self.winners = map(functools.cache, (self.solver.policy, self.winners))

    def winnings(self, seat, *, best=False):
        return self.values(self.root, self.deals, seat, best).sum() / self.deals.sum()

    def worths(self, moves):
        """By the actor's hole: its equity, and its worth after each action."""
        path, reach = self.lines.follow(moves), self.deals
        place, seat = path[-1], path[-1].actor
        for before, after in itertools.pairwise(path):
            if before.awaits() == "card":
                reach = reach * self.free_of(after.dealt[-1])
            elif before.actor != seat:
                reach = reach * self.chances(before)[after.node - self.children(before)[0].node]
        values = [self.values(child, reach, seat, best=False) for child in self.children(place)]
        edges = self.run_out(place.dealt, reach * (1 - 2 * seat), seat)
        met = reach.sum(axis=1 - seat)
        return {
            format_cards(HOLES[hole]): (
                (1 + edges[row] / met[row]) / 2,
                [own[row] / met[row] for own in values],
            )
            for row, hole in enumerate(self.holes[seat])
            if met[row]
        }

    def values(self, place, reach, seat, best):
        """By the seat's hole, summed over the pairs' reach, which leaves out its own choices."""
        if place.awaits() == "nothing":
            return self.ending(place, reach, seat)
        if place.awaits() == "card":
            tree = self.solver.game.subgame[len(place.dealt) + 1]
            root = place.tree.layout.leaves.tolist().index(place.node)
            return sum(
                self.values(type(place)(tree, root, dealt), part, seat, best)
                for dealt, part in self.dealing(place.dealt, reach)
            )
        chances, children = self.chances(place), self.children(place)
        if place.actor != seat:
            parts = zip(children, chances, strict=True)
            return sum(self.values(child, reach * chance, seat, best) for child, chance in parts)
        values = np.array([self.values(child, reach, seat, best) for child in children])
        mixed = (values * chances.reshape(values.shape)).sum(axis=0)
        return np.where(self.is_locked(place), mixed, values.max(axis=0)) if best else mixed

    def ending(self, place, reach, seat):
        state, odd = place.state[0], self.lines.chips.pot % 2
        pot = 2 * min(state[PUT], state[PUT + 1]) + odd
        paid = pot - min(self.rake[0] * pot, self.rake[1])
        met = reach.sum(axis=1 - seat)
        if state[STATUS] == FOLDED:
            return met * (paid * (place.actor != seat) - pot / 2)
        edges = self.run_out(place.dealt, reach * (1 - 2 * seat), seat)
        return paid * (met + edges) / 2 - met * pot / 2

    def run_out(self, dealt, reach, seat):
        return (reach * self.winners(dealt)).sum(axis=1 - seat)

    def winners(self, dealt):
        """For each pair: how often the first hole wins, less how often it loses."""
        if len(dealt) < 2:
            return sum(part * self.winners(later) for later, part in self.dealing(dealt, 1))
        board = int(BITS[[*self.solver.game.runouts.board, *dealt]].sum())
        first, second = (np.array([strength(m | board) for m in own]) for own in self.masks)
        return np.sign(first[:, None] - second)

    def dealing(self, dealt, reach):
        unseen = set(range(52)) - {*self.solver.game.runouts.board.tolist(), *dealt}
        return [((*dealt, c), reach * self.free_of(c) / (len(unseen) - 4)) for c in unseen]

    def free_of(self, card):
        return (self.masks[0][:, None] | self.masks[1]) & BITS[card] == 0

    def children(self, place):
        nodes = place.tree.children(place.node)
        return [place._replace(node=node) for node in range(nodes.start, nodes.stop)]

    def chances(self, place):
        chances = self.policy(place.node, place.dealt)[:, self.holes[place.actor]]
        return chances[:, None, :] if place.actor else chances[:, :, None]

    def is_locked(self, place):
        locks = {(lock.dealt, lock.node): lock.chances for lock in self.solver.game.locks}
        chances = locks.get((place.dealt, place.node))
        return False if chances is None else chances.any(axis=0)[self.holes[place.actor]]
