"""What one seat can infer about the other's hole cards. A range is weights over `HOLES`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.holdem.cards.deck import BITS, BOARD_SIZES, HOLES, UNSEEN, visible_cards_of
from sparring.holdem.cards.equity import HOLE_MASKS
from sparring.holdem.player import HoldemStrategy
from sparring.holdem.rules.betting import STREET
from sparring.kernels.arrays import Array, Ints

HOLE_NUMBERS = np.zeros((UNSEEN, UNSEEN), np.intp)
"""By two cards in either order, their place in `HOLES`."""
HOLE_NUMBERS[HOLES[:, 0], HOLES[:, 1]] = HOLE_NUMBERS[HOLES[:, 1], HOLES[:, 0]] = range(len(HOLES))

HOLDS = (HOLES[:, :, None] == np.arange(UNSEEN)).any(axis=1).astype(np.float32)  # [1326, 52]

MOST_READINGS = 32


def possible_holes(seen: Array) -> Array:
    """For each of `HOLES`, whether it avoids the cards seen."""
    return np.asarray(HOLE_MASKS & np.bitwise_or.reduce(BITS[seen]) == 0)


def facing(weights: Array, holds: Array = HOLDS) -> Array:
    """[..., holes]: for each hole, the weight of those in a range that share no card with it.
    `holds` has a row for each of the range's holes."""
    return np.asarray(weights.sum(axis=-1, keepdims=True) - weights @ holds @ holds.T + weights)


def floored(ranges: Array, board: Array, floor: Array | float) -> Array:
    """[..., holes]. Each sums to 1, and that share of it is spread over all possible holes."""
    possible = possible_holes(board).astype(ranges.dtype)
    weights = ranges * possible
    weights /= np.maximum(weights.sum(axis=-1, keepdims=True), np.finfo(ranges.dtype).tiny)
    weights += floor * possible / possible.sum()
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


class EveryHole:
    """Asks a player what it would do with each pair of hole cards, on one board."""

    def __init__(self, player: HoldemStrategy, board: Array) -> None:
        self.player = player
        self._board = np.pad(board, (0, BOARD_SIZES[-1] - len(board)))
        self._streets: dict[int, tuple[Array, Array]] = {}

    def options(self, memory: Ints, state: Ints) -> tuple[Ints, Array]:
        """The different actions [N] in one hand, and their probabilities [len(HOLES), N]."""
        street = int(state[0, STREET])
        if street not in self._streets:
            rows = np.flatnonzero(possible_holes(self._board[: BOARD_SIZES[street]]))
            visible_cards = visible_cards_of(HOLES[rows], self._board, street)
            self._streets[street] = rows, self.player.card_features(visible_cards)
        rows, features = self._streets[street]
        options = self.player.options(
            memory.repeat(len(rows)), state.repeat(len(rows), axis=0), features
        )
        actions = np.unique(options.actions)
        probs = np.zeros((len(HOLES), len(actions)))
        for index, action in enumerate(actions):
            probs[rows, index] = np.einsum("ha,ha->h", options.probs, options.actions == action)
        return actions, probs


@dataclass(frozen=True)
class TrackedRange:
    """A known player's range through one hand, as its opponent sees it: summed over the ways in
    which it may have translated the bets."""

    asker: EveryHole
    by_memory: Mapping[int, Array]

    @classmethod
    def dealt(cls, asker: EveryHole) -> "TrackedRange":
        return cls(asker, {0: np.ones(len(HOLES))})

    def weights(self) -> Array:
        return sum(self.by_memory.values(), np.zeros(len(HOLES)))

    def choices(self, state: Ints) -> dict[int, "TrackedRange"]:
        """On its own turn: the part of it that takes each action, smallest first."""
        parts: dict[int, dict[int, Array]] = {}
        for memory, weights in self.by_memory.items():
            actions, probs = self.asker.options(np.array([memory], np.int32), state)
            for action, column in zip(actions.tolist(), probs.T, strict=True):
                if column.any():
                    parts.setdefault(action, {})[memory] = weights * column
        return {action: TrackedRange(self.asker, parts[action]) for action in sorted(parts)}

    def after(self, state: Ints, action: int) -> "TrackedRange":
        """Once either seat has acted."""
        player, memories = self.asker.player, np.array([*self.by_memory], np.int32)
        hands = memories, state.repeat(len(memories), 0), np.full_like(memories, action)
        smaller, larger, chances = player.translate(*hands)
        weights = [*self.by_memory.values()] * 2
        followed, shares = np.append(smaller, larger).tolist(), np.append(chances, 1 - chances)
        return self._of(zip(followed, shares, weights, strict=True))

    def mixed(self, parts: Sequence[tuple["TrackedRange", float]]) -> "TrackedRange":
        """Parts of it, each times its share."""
        return self._of(
            (memory, share, weights)
            for part, share in parts
            for memory, weights in part.by_memory.items()
        )

    def _of(self, terms: Iterable[tuple[int, float, Array]]) -> "TrackedRange":
        summed: dict[int, Array] = {}
        for memory, share, weights in terms:
            if share > 0:
                summed[memory] = summed.get(memory, 0) + share * weights
        likeliest = sorted(summed, key=lambda memory: -summed[memory].sum())[:MOST_READINGS]
        return TrackedRange(self.asker, {memory: summed[memory] for memory in likeliest})
