"""A position from which board games are played."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.game import BatchedEnv, Game
from sparring.kernels.arrays import Actions, Ints


class Opening(NamedTuple):
    fen: str = ""  # empty for the game's own start
    actions: tuple[int, ...] = ()


class BookLine(NamedTuple):
    """An opening as somebody wrote it."""

    fen: str
    moves: Sequence[str]
    place: str  # in its file, for a message


def begin_at(
    game: Game,
    openings: Sequence[Opening],
    on_ply: Callable[[Ints, Actions], None] = lambda rows, actions: None,
) -> BatchedEnv:
    """A game for each opening."""
    env = game.env(len(openings))
    for row, opening in enumerate(openings):
        if opening.fen:
            env.set_up(row, opening.fen, [])
    lengths = np.array([len(opening.actions) for opening in openings])
    for ply in range(lengths.max()):
        rows = np.flatnonzero(lengths > ply).astype(np.int32)
        actions = np.array([openings[row].actions[ply] for row in rows.tolist()], np.uint16)
        env.play(rows, actions)
        on_ply(rows, actions)
    return env
