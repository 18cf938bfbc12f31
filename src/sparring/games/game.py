"""What search, self-play and matches need from a two-player game of perfect information."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sparring.kernels.arrays import Actions, Array, Floats, Ints, offsets, spans

MAX_PATH = 96
"""The most plies that `BatchedEnv.observe_after` looks ahead."""

FEATURES_A_MOVE = 4

MAX_HISTORY = 2000
"""The most moves that may follow a typed position."""

ROW = np.zeros(1, np.int32)
"""The rows of `BatchedEnv` that hold one game."""


@dataclass(frozen=True)
class Positions:
    """B positions with M legal moves between them, each seen by its side to move.

    A position that the rules have ended by repetition or the clock still lists its moves.
    """

    observations: Array  # [B, observation_size]
    counts: Ints  # [B], legal moves of each
    moves: Actions  # [M]
    players: NDArray[np.int8]  # [B], who moves: 0 or 1
    endings: NDArray[np.int8]  # [B], an index into `Game.endings`; 0 while play goes on
    results: NDArray[np.int8]  # [B], -1, 0 or 1 for the side to move, where ended

    def select(self, rows: Array) -> "Positions":
        moves = self.moves[spans(offsets(self.counts)[rows], self.counts[rows])]
        return Positions(
            self.observations[rows],
            self.counts[rows],
            moves,
            self.players[rows],
            self.endings[rows],
            self.results[rows],
        )

    def replaced(self, rows: Array, others: "Positions") -> "Positions":
        order = np.arange(len(self.counts))
        order[rows] = len(order) + np.arange(len(rows))
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Positions(*map(np.concatenate, pairs)).select(order)


@dataclass(frozen=True)
class Features:
    """B positions and their M moves as indices into embedding tables."""

    bounds: NDArray[np.int64]  # [B + 1], each position's range in `active`
    active: NDArray[np.uint16]
    moves: NDArray[np.uint16]  # [M, FEATURES_A_MOVE]


@dataclass(frozen=True, eq=False)
class Squares:
    """A board on which each square has one of a few codes, and a move is from one to another."""

    codes: Callable[[Array], Array]  # from observations to [B, H, W] uint8
    channels: Array  # [codes, C], what each code shows in the planes
    of_slots: NDArray[np.int64]  # [policy slots, 2], each one's source and target


class Encoding(Protocol):
    """How networks see a game. Methods are safe on whatever `accepts` lets through."""

    observation_size: int
    observation_dtype: type[np.generic]
    num_actions: int
    plane_shape: tuple[int, int, int]
    policy_slots: Ints  # [num_actions], each action's place in a dense policy
    feature_groups: Ints  # [position features], features of one group share an embedding
    most_features: int  # that one position has, with any extra ones
    num_move_features: int

    @property
    def squares(self) -> Squares | None: ...

    def accepts(self, observations: Array) -> bool: ...

    def features(self, observations: Array, counts: Ints, moves: Actions) -> Features: ...

    def has_counts(self) -> bool:
        """Whether much of a position is in amounts that `features` leaves out."""

    def with_extra_features(self, *, endings: bool = False) -> "Encoding":
        """The same with further position features after these, if the game has any."""

    def planes(self, observations: Array) -> Array:
        """[B, *plane_shape], of any numeric type."""

    def mirrored(self, observations: Array, moves: Actions) -> tuple[Array, Actions]:
        """The same positions reflected, or unchanged if the game has no such symmetry."""

    def material(self, observations: Array) -> Floats:
        """[B], the mover's lead in material, where 1 is decisive; 0 if that means nothing."""


class BatchedEnv(Protocol):
    """Many games in progress. `rows` picks some of them; actions must be legal."""

    def reset(self, rows: Ints) -> None: ...

    def set_up(self, row: int, fen: str, moves: Sequence[str]) -> None:
        """Begin from a typed position, or raise `InputError`. An empty FEN is the start."""

    def play(self, rows: Ints, actions: Actions) -> None: ...

    def observe(self, rows: Ints) -> Positions: ...

    def observe_after(self, rows: Ints, paths: Actions, depths: Ints) -> Positions:
        """The positions after `paths[i, :depths[i]]`, which leaves the games as they are."""

    def move_text(self, row: int, action: int) -> str: ...


class Game(Protocol):
    name: str
    max_moves: int  # legal in one position
    endings: tuple[str, ...]

    @property
    def encoding(self) -> Encoding: ...

    def env(self, count: int) -> BatchedEnv: ...

    def gains(self, positions: Positions) -> Floats:
        """[M], the worth of what each move captures."""

    def winning_moves(self, positions: Positions) -> NDArray[np.bool_]:
        """[M], moves that win at once. It may miss some, or all, but never marks another."""
