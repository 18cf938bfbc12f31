"""A script, run with release b5440a0 on the path, that answers for a hold'em player of its own."""

import importlib
import pickle
import sys
from typing import Any

import numpy as np


def serve(text: str) -> None:
    """Answers calls of the strategy's methods."""
    spec = importlib.import_module("sparring.players.registry").model_spec(text)
    kind = importlib.import_module("sparring.core.player").MatchKind.HOLDEM
    game, rng = spec.model.settings.game_entry(), np.random.default_rng(0)
    seat = importlib.import_module("sparring.players.seat").Seat(
        game, kind, 1, "cpu", rng, lambda: None
    )
    strategy = spec.start(seat).strategy
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        found: Any = getattr(strategy, method)(*arguments)
        pickle.dump((*found,) if isinstance(found, tuple) else found, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
