"""Imported games: most to train on, and a few held out to measure by."""

from collections.abc import Iterable

import numpy as np

from sparring.algorithms.alphazero.material import material_value
from sparring.algorithms.alphazero.memory import ReplayMemory
from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.samples import Samples, checked_samples
from sparring.games.game import Game
from sparring.kernels.arrays import Array, Arrays, column, concatenate

HELD_OUT_ONE_IN, LEAST_GAMES, MOST_MEASURED = 16, 32, 4096


class OfflineDataset:
    def __init__(self, game: Game, parts: Iterable[Arrays], games: int, samples: int) -> None:
        self.memory = ReplayMemory(game.encoding, samples)
        held: list[Samples] = []
        for part in parts:
            part_samples = _with_values(game, part)
            # By its digest, so that a game stays on its side as more are imported.
            out = column(part, "digests", np.uint8, None, None)[:, 0] % HELD_OUT_ONE_IN == 0
            out = np.repeat(out & (games >= LEAST_GAMES), part["sizes"])
            origins = Origins.of_games(part["sizes"], part["sizes"], part["values"])
            self.memory.add(_rows(part_samples, ~out), origins.take(~out))
            room = MOST_MEASURED - sum(len(samples.counts) for samples in held)
            held.append(_rows(part_samples, out & (out.cumsum() <= room)))
        self.held_out = concatenate(held)


def _with_values(game: Game, part: Arrays) -> Samples:
    """A game without a result is valued by its material."""
    values = column(part, "values", np.float32, None)
    unknown = np.isnan(values)
    samples = checked_samples(game, {**part, "values": np.nan_to_num(values)}, check_sums=True)
    samples.values[unknown] = material_value(game.encoding, samples.observations[unknown])
    return samples


def _rows(samples: Samples, wanted: Array) -> Samples:
    moves = np.repeat(wanted, samples.counts)
    return Samples(*(array[wanted] for array in samples[:3]), *(a[moves] for a in samples[3:]))
