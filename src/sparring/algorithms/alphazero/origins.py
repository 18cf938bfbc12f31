"""Where each sample stood in its game, and how that game ended."""

from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.kernels.arrays import Array, Arrays, column, offsets

UNKNOWN = -1
TYPES: tuple[type[np.generic], ...] = (np.int32, np.int16, np.int16, np.float16)


class Origins(NamedTuple):
    """Of N samples. A game that was cut off has no known outcome, and no known plies left."""

    games: Array  # [N], counted from 0 in a chunk, and from the start of the run in its memory
    plies: Array  # [N], played before the position
    plies_left: Array  # [N], from 1 at a game's last position
    outcomes: Array  # [N], -1, 0 or 1 for the side to move; or NaN

    @classmethod
    def of_games(cls, sizes: Array, lengths: Array, outcomes: Array) -> "Origins":
        """Games of so many plies, whose last `sizes` positions are the samples."""
        games = np.arange(len(sizes)).repeat(sizes)
        left = offsets(sizes)[1:][games] - np.arange(len(games))
        columns = (
            games,
            lengths[games] - left,
            np.where(np.isnan(outcomes), UNKNOWN, left),
            outcomes,
        )
        return cls(*(array.astype(kind) for array, kind in zip(columns, TYPES, strict=True)))

    @classmethod
    def unknown(cls, count: int) -> "Origins":
        fillers = UNKNOWN, UNKNOWN, UNKNOWN, np.nan
        return cls(*(np.full(count, *pair) for pair in zip(fillers, TYPES, strict=True)))

    def take(self, rows: Array | slice) -> "Origins":
        return Origins(*(array[rows] for array in self))

    def after(self, games: int) -> "Origins":
        """Numbered on from so many earlier games."""
        numbers = (self.games.astype(np.int64) + games) % np.iinfo(np.int32).max
        return self._replace(games=np.where(self.games < 0, UNKNOWN, numbers).astype(np.int32))


def origins_in(arrays: Arrays) -> Origins:
    """Of the samples there, which need not state them; or `InputError` with a fixed reason."""
    count = len(arrays["counts"])
    if "outcomes" not in arrays:
        return Origins.unknown(count)
    kinds = zip(Origins._fields, TYPES, strict=True)
    origins = Origins(*(column(arrays, name, kind, count) for name, kind in kinds))
    if (np.abs(origins.outcomes.astype(np.float32)) > 1).any():
        raise InputError("an outcome is not between -1 and 1")
    return origins
