"""The `policy_value` model: a logit for each legal move and a value for each position."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sparring.errors import InputError
from sparring.games.game import Game
from sparring.kernels.arrays import Actions, Array, Arrays, Floats, Ints, column
from sparring.runtime.predictor import concatenate_input, split_output

INPUTS = ("observations", "counts", "moves")


class Forward(Protocol):
    device: str

    def __call__(self, observations: Array, counts: Ints, moves: Actions) -> tuple[Floats, Floats]:
        """Logits [M] and values [B]."""


def check_positions(game: Game, arrays: Arrays) -> int:
    """How many positions there are, provided that compiled code can safely read them."""
    encoding = game.encoding
    observations = column(
        arrays, "observations", encoding.observation_dtype, None, encoding.observation_size
    )
    counts = column(arrays, "counts", np.int32, len(observations))
    if not len(counts):
        raise InputError("there are no positions")
    if counts.min() < 0 or counts.max() > game.max_moves:
        raise InputError(f"a position must have from 0 to {game.max_moves} moves")
    moves = column(arrays, "moves", np.uint16, int(counts.sum()))
    if moves.max(initial=0) >= encoding.num_actions:
        raise InputError(f"a move must be below {encoding.num_actions}")
    if not encoding.accepts(observations):
        raise InputError(f"an observation is not one of {game.name}")
    return len(counts)


class PolicyValueModel:
    def __init__(self, game: Game, forward: Forward) -> None:
        self.device = forward.device
        self.game = game
        self.forward = forward

    def check(self, inputs: Arrays) -> int:
        return check_positions(self.game, inputs)

    def evaluate(self, batches: Sequence[Arrays]) -> list[Arrays]:
        logits, values = self.forward(*(concatenate_input(batches, name) for name in INPUTS))
        parts = split_output(logits, batches, "moves"), split_output(values, batches, "counts")
        return [{"logits": logits, "values": values} for logits, values in zip(*parts, strict=True)]
