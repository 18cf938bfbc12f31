"""Moves in a solved spot, as people type them. An amount counts from the spot's start."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import (
    BOARD_SIZES,
    NAMES,
    STREETS,
    UNSEEN,
    check_distinct,
    parse_cards,
)
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import ACTOR, CALL, GOING, PUT, STATUS, owed, top
from sparring.holdem.rules.notation import format_action, parse_share
from sparring.holdem.solver.tree import StreetTree, Subgame
from sparring.kernels.arrays import Array

ORDINALS = ("first", "second")
NEAR_SHARE = 0.01  # of the pot: `b33%` finds a bet of a third


class Place(NamedTuple):
    tree: StreetTree
    node: int
    dealt: tuple[int, ...]  # the cards since the spot began

    @property
    def state(self) -> Array:
        return self.tree.states[[self.node]]

    @property
    def actor(self) -> int:
        return int(self.tree.states[self.node, ACTOR])

    @property
    def actions(self) -> list[int]:
        return [*map(int, self.tree.actions[self.tree.children(self.node)])]

    @property
    def put_earlier(self) -> int:
        """By each seat, before this street."""
        root = self.node
        while self.tree.parents[root] != root:
            root = self.tree.parents[root]
        return int(top(self.tree.states[[root]])[0])

    def awaits(self) -> Literal["action", "card", "nothing"]:
        if self.tree.layout.counts[self.node]:
            return "action"
        return "card" if self.tree.states[self.node, STATUS] == GOING else "nothing"


class Chips(NamedTuple):
    """A spot's amounts, in whole units."""

    pot: int
    stack: int
    scale: int  # units in a chip

    def of(self, units: int) -> float:
        """An int where it is whole."""
        return units / self.scale if units % self.scale else units // self.scale


def split_moves(text: str) -> list[str]:
    return re.findall(r"[^\s,\uff0c\u3001]+", text)


class Lines:
    def __init__(self, subgame: Subgame, board: Array, ranges: Array, chips: Chips) -> None:
        self.chips = chips
        self._subgame, self._board, self._ranges = subgame, board, ranges

    def follow(self, moves: Iterable[str]) -> list[Place]:
        """The root, and where each move leads."""
        if isinstance(moves, str) or not isinstance(moves, Iterable):
            raise InputError(f'moves must be a list, as in ["check"], not {moves!r:.60}')
        path = [Place(self._subgame[0], 0, ())]
        for number, text in enumerate(map(str, moves), start=1):
            try:
                path.append(self._after(path[-1], text))
            except InputError as error:
                raise InputError(f"move {number}: {error}") from None
        return path

    def to_decision(self, moves: Iterable[str]) -> list[Place]:
        path = self.follow(moves)
        if path[-1].awaits() == "card":
            ended, following = self.street(path[-1]), self.street(path[-1], later=1)
            raise InputError(f"these moves end the {ended}; add the {following} card, as in 7s")
        if path[-1].awaits() == "nothing":
            raise InputError("the betting is over after these moves, so nobody is to act")
        return path

    def actions(self, place: Place) -> list[str]:
        return [
            f"r{self.chips.of(action - self.chips.pot // 2)}"
            if action > CALL
            else format_action(place.state, action)
            for action in place.actions
        ]

    def labels(self, place: Place) -> list[str]:
        """The actions as people say them, counting only this street's chips."""
        verb = "raise to" if owed(place.state)[0] else "bet"

        def label(action: int) -> str:
            if action <= CALL:
                return format_action(place.state, action)
            if action == self._all_in():
                return "all in"
            return f"{verb} {self.chips.of(action - place.put_earlier):,}"

        return [*map(label, place.actions)]

    def shares(self, place: Place) -> dict[int, float]:
        """Of the pot after calling, for the number of each action that bets or raises."""
        called = int(top(place.state)[0])
        pot, actions = 2 * called + self.chips.pot % 2, enumerate(place.actions)
        return {number: (action - called) / pot for number, action in actions if action > CALL}

    def choice(self, place: Place, text: str) -> int:
        """The number of the action that was typed."""
        names = self.actions(place)
        word = re.sub(r"[\s_-]", "", text[:100].lower())
        word, is_spoken = re.subn(r"^(b|bet|raise|raiseto)(?=[\d.]|$)", "r", word)
        word = re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", word)
        passive = "call" if "call" in names else "check"
        short = {"f": "fold", "k": "check", "x": "check", "c": passive, "call": passive}
        word = short.get(word, word)
        found = [names.index(word)] if word in names else self._raises_called(place, word)
        if is_spoken:  # "bet 300" may count only this street's chips
            amounts = (self.chips.of(action - place.put_earlier) for action in place.actions)
            spoken = [number for number, chips in enumerate(amounts) if word == f"r{chips}"]
            found = sorted({*found, *(number for number in spoken if number in self.shares(place))})
        if len(found) == 1:
            return found[0]
        flaw = "could be more than one action" if found else "is not in the tree"
        raise InputError(f"{quoted(text)} {flaw}; choose from {', '.join(names)}")

    def pot(self, place: Place) -> float:
        return self.chips.of(int(place.state[0, PUT : PUT + 2].sum()) + self.chips.pot % 2)

    def board(self, place: Place) -> Array:
        return np.array([*self._board, *place.dealt], np.uint8)

    def street(self, place: Place, later: int = 0) -> str:
        return STREETS[BOARD_SIZES.index(len(self.board(place))) + later]

    def possible_cards(self, place: Place) -> list[int]:
        """Those that can come next."""
        unseen = np.setdiff1d(np.arange(UNSEEN), self.board(place)).tolist()
        return [card for card in unseen if self._leaves_a_deal(place, card)]

    def _all_in(self) -> int:
        return self.chips.pot // 2 + self.chips.stack

    def _raises_called(self, place: Place, word: str) -> list[int]:
        """The actions that `allin`, `bet` alone or a size such as `b50%` may mean."""
        shares = self.shares(place)
        all_in = [number for number in shares if place.actions[number] == self._all_in()]
        if word in ("a", "allin"):
            return all_in
        if word == "r":
            return [number for number in shares if number not in all_in] or all_in
        if not (word.startswith("r") and word.endswith("%")):
            return []
        wanted = parse_share(word[1:])
        return [number for number, share in shares.items() if abs(share - wanted) < NEAR_SHARE]

    def _leaves_a_deal(self, place: Place, card: int) -> bool:
        first, second = (self._ranges > 0) & possible_holes(np.append(self.board(place), card))
        return bool(first @ facing(second))

    def _after(self, place: Place, text: str) -> Place:
        if place.awaits() == "nothing":
            raise InputError(f"{quoted(text)} comes after the end of the betting")
        if place.awaits() == "action":
            first = place.tree.children(place.node).start
            return place._replace(node=first + self.choice(place, text))
        try:
            (card,) = parse_cards(text)
        except (InputError, ValueError):
            street = self.street(place, later=1)
            raise InputError(
                f"the {street} card comes here, as in 7s, not {quoted(text)}"
            ) from None
        check_distinct([*self.board(place).tolist(), card])
        if not self._leaves_a_deal(place, card):
            raise InputError(f"{NAMES[card]} cannot come, since the players always hold it")
        root = place.tree.layout.leaves.tolist().index(place.node)
        return Place(self._subgame[len(place.dealt) + 1], root, (*place.dealt, card))
