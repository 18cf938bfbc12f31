"""Moves in a solved spot, as people type them. An amount counts from the spot's start."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import check_distinct, parse_cards
from sparring.holdem.rules.betting import CALL, GOING, PUT, STATUS
from sparring.holdem.rules.notation import format_action
from sparring.holdem.solver.solver import Subgame
from sparring.holdem.solver.tree import StreetTree
from sparring.kernels.arrays import Array


class Place(NamedTuple):
    tree: StreetTree
    node: int
    river: int | None  # the card, once a turn spot has come to it

    def awaits(self) -> Literal["action", "card", "nothing"]:
        if self.tree.layout.counts[self.node]:
            return "action"
        return "card" if self.tree.states[self.node, STATUS] == GOING else "nothing"


class Lines:
    def __init__(self, subgame: Subgame, board: Array, pot: int, scale: int) -> None:
        """The subgame and `pot` are in units, of which a chip has `scale`."""
        self.board, self.scale = board, scale
        self._subgame, self._pot = subgame, pot

    def follow(self, moves: Iterable[str]) -> list[Place]:
        """The root, and where each move leads."""
        if isinstance(moves, str) or not isinstance(moves, Iterable):
            raise InputError(f'moves must be a list, as in ["check"], not {moves!r:.60}')
        path = [Place(self._subgame.trunk, 0, None)]
        for number, text in enumerate(map(str, moves), start=1):
            try:
                path.append(self._after(path[-1], text))
            except InputError as error:
                raise InputError(f"move {number}: {error}") from None
        return path

    def to_decision(self, moves: Iterable[str]) -> list[Place]:
        path = self.follow(moves)
        if path[-1].awaits() == "card":
            raise InputError("these moves end the turn; add the river card, as in 7s")
        if path[-1].awaits() == "nothing":
            raise InputError("the betting is over after these moves, so nobody is to act")
        return path

    def actions(self, place: Place) -> list[str]:
        state = place.tree.states[[place.node]]
        return [
            f"r{self.chips(action - self._pot // 2)}"
            if action > CALL
            else format_action(state, action)
            for action in place.tree.actions[place.tree.children(place.node)].tolist()
        ]

    def chips(self, units: int) -> float:
        """An int where it is whole."""
        return units / self.scale if units % self.scale else units // self.scale

    def pot(self, place: Place) -> float:
        return self.chips(int(place.tree.states[place.node, PUT : PUT + 2].sum()) + self._pot % 2)

    def board_at(self, place: Place) -> Array:
        return self.board if place.river is None else np.append(self.board, place.river)

    def _after(self, place: Place, text: str) -> Place:
        if place.awaits() == "nothing":
            raise InputError(f"{quoted(text)} comes after the end of the betting")
        if place.awaits() == "action":
            first = place.tree.children(place.node).start
            return place._replace(node=first + _choice(self.actions(place), text))
        try:
            (card,) = parse_cards(text)
        except (InputError, ValueError):
            raise InputError(f"the river card comes here, as in 7s, not {quoted(text)}") from None
        check_distinct([*self.board.tolist(), card])
        assert self._subgame.rivers
        root = place.tree.layout.leaves.tolist().index(place.node)
        return Place(self._subgame.rivers, root, card)


def _choice(names: Sequence[str], text: str) -> int:
    word = re.sub(r"^(b|bet|raise|raiseto)(?=\d)", "r", re.sub(r"[\s_-]", "", text[:100].lower()))
    word = re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", word)
    passive = "call" if "call" in names else "check"
    short = {"f": "fold", "k": "check", "x": "check", "c": passive, "call": passive}
    if (word := (short | {"a": names[-1], "allin": names[-1]}).get(word, word)) not in names:
        raise InputError(f"{quoted(text)} is not in the tree; choose from {', '.join(names)}")
    return names.index(word)
