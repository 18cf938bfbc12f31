"""A hold'em strategy that follows its blueprint until the street on which it starts to search."""

from collections.abc import Callable, Sequence

import numpy as np

from sparring.holdem.cards.deck import BOARD_SIZES
from sparring.holdem.cards.ranges import HOLE_NUMBERS
from sparring.holdem.player import (
    HoldemStrategy,
    Options,
    StrategyPlayer,
    keeping_the_nuts,
)
from sparring.holdem.rules.betting import CALL, STREET
from sparring.holdem.rules.translation import Translations
from sparring.holdem.search.resolver import Actions, Resolver
from sparring.kernels.arrays import Array, Ints

VISIBLE = 2 + BOARD_SIZES[-1]


def searching(
    player: StrategyPlayer,
    first_street: int,
    on_step: Callable[[], None] = lambda: None,
) -> StrategyPlayer:
    """A hold'em model's player, with search from that street on."""
    blueprint = player.strategy
    resolver = Resolver(player.betting, blueprint, first_street, on_step)
    return StrategyPlayer(player.betting, SearchingStrategy(resolver, blueprint))


class SearchingStrategy:
    """A memory stands for the blueprint's own memory and the real actions so far."""

    def __init__(self, resolver: Resolver, blueprint: HoldemStrategy) -> None:
        self._resolver, self._blueprint = resolver, blueprint
        self._hands: list[tuple[int, Actions]] = [(0, ())]
        self._memories = {self._hands[0]: 0}

    def card_features(self, visible_cards: Array) -> Array:
        return np.hstack([visible_cards, self._blueprint.card_features(visible_cards)])

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        steps = zip(memories.tolist(), actions.tolist(), strict=True)
        lines = [(*self._hands[memory][1], action) for memory, action in steps]
        early = self._are_the_blueprints(lines, self._resolver.betting.after(states, actions))
        nodes, chances = np.zeros((2, len(memories)), np.int32), np.ones(len(memories))
        if early.any():
            hands = self._blueprint_memories(memories[early]), states[early], actions[early]
            nodes[0, early], nodes[1, early], chances[early] = self._blueprint.translate(*hands)
        smaller, larger = (
            np.array([*map(self._memory, zip(row, lines, strict=True))], np.int32)
            for row in nodes.tolist()
        )
        return Translations(smaller, larger, chances)

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        distinct, firsts, places = np.unique(memories, return_index=True, return_inverse=True)
        lines = [self._hands[memory][1] for memory in distinct.tolist()]
        early, parts = self._are_the_blueprints(lines, states[firsts])[places], []
        rows = np.flatnonzero(early)
        if rows.size:
            hands = self._blueprint_memories(memories[rows]), states[rows], features[rows, VISIBLE:]
            parts.append((rows, self._blueprint.options(*hands)))
        keys = np.column_stack([memories, features[:, 2:VISIBLE]])
        for key in dict.fromkeys(map(tuple, keys[~early].tolist())):
            rows = np.flatnonzero((keys == key).all(axis=1))
            board = key[1 : 1 + BOARD_SIZES[states[rows[0], STREET]]]
            actions, probs = self._resolver.policy(self._hands[key[0]][1], board)
            holes = HOLE_NUMBERS[features[rows, 0], features[rows, 1]]
            found = Options(np.tile(actions, (len(rows), 1)), probs[holes])
            parts.append((rows, keeping_the_nuts(found, features[rows, :VISIBLE])))
        shape = len(memories), max(part.actions.shape[1] for _, part in parts)
        options = Options(np.full(shape, CALL, np.int32), np.zeros(shape))
        for rows, part in parts:
            for joined, columns in zip(options, part, strict=True):
                joined[rows, : columns.shape[1]] = columns
        return options

    def _are_the_blueprints(self, lines: Sequence[Actions], states: Ints) -> Array:
        return ~np.fromiter(map(self._resolver.solves, lines, states[:, STREET].tolist()), bool)

    def _blueprint_memories(self, memories: Ints) -> Ints:
        return np.array([self._hands[memory][0] for memory in memories.tolist()], np.int32)

    def _memory(self, hand: tuple[int, Actions]) -> int:
        if hand not in self._memories:
            self._memories[hand] = len(self._hands)
            self._hands.append(hand)
        return self._memories[hand]
