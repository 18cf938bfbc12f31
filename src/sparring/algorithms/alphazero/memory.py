"""The replay window: the newest samples, packed without padding."""

import numpy as np

from sparring.algorithms.alphazero.origins import TYPES, Origins
from sparring.algorithms.alphazero.samples import Samples
from sparring.games.game import Encoding
from sparring.kernels.arrays import Array, offsets
from sparring.kernels.compiled import kernel
from sparring.kernels.prefetch import prefetch

AHEAD = 8  # spans that are fetched from memory before they are copied


class _Ring:
    """Rows addressed by how many were added before them. It grows to hold what is still needed."""

    def __init__(self, dtype: type[np.generic], *shape: int) -> None:
        self._rows = np.zeros((1, *shape), dtype)
        self.end = 0

    def append(self, rows: Array, oldest_needed: int) -> None:
        needed = self.end + len(rows) - oldest_needed
        if needed > len(self._rows):
            kept = self.newest(self.end - oldest_needed)
            self._rows = np.zeros((needed * 5 // 4, *rows.shape[1:]), rows.dtype)
            self._write(oldest_needed, kept)
        self._write(self.end, rows)
        self.end += len(rows)

    def take(self, addresses: Array) -> Array:
        return self._rows.take(addresses % len(self._rows), axis=0)

    def take_spans(self, starts: Array, counts: Array) -> Array:
        """Of a ring of 16-bit numbers."""
        taken = np.empty(counts.sum(), np.uint16)
        _copy_spans(self._rows.view(np.uint16), starts % len(self._rows), counts, taken)
        return taken.view(self._rows.dtype)

    def newest(self, count: int) -> Array:
        start = (self.end - count) % len(self._rows)
        head = self._rows[start : start + count]
        return np.concatenate([head, self._rows[: count - len(head)]])

    def _write(self, address: int, rows: Array) -> None:
        start = address % len(self._rows)
        fits = min(len(rows), len(self._rows) - start)
        self._rows[start : start + fits] = rows[:fits]
        self._rows[: len(rows) - fits] = rows[fits:]


class ReplayMemory:
    def __init__(self, encoding: Encoding, window: int) -> None:
        self._window = window
        self._observations = _Ring(encoding.observation_dtype, encoding.observation_size)
        self._counts, self._values = _Ring(np.int32), _Ring(np.float32)
        self._starts = _Ring(np.int64)
        self._moves, self._policy = _Ring(np.uint16), _Ring(np.float16)
        self._origins = [_Ring(kind) for kind in TYPES]

    def __len__(self) -> int:
        return min(self._counts.end, self._window)

    def add(self, samples: Samples, origins: Origins) -> None:
        oldest = self._counts.end - len(self)
        oldest_move = self._first_move(oldest)
        self._starts.append(self._moves.end + offsets(samples.counts)[:-1], oldest)
        self._observations.append(samples.observations, oldest)
        self._counts.append(samples.counts, oldest)
        self._values.append(samples.values, oldest)
        self._moves.append(samples.moves, oldest_move)
        self._policy.append(samples.policy, oldest_move)
        for ring, rows in zip(self._origins, origins, strict=True):
            ring.append(rows, oldest)

    def drawn_rows(self, count: int, among: int, rng: np.random.Generator) -> Array:
        """Uniformly from the newest `among`, or from all if there are fewer."""
        return self._counts.end - 1 - rng.integers(min(among, len(self)), size=count)

    def origins(self, rows: Array) -> Origins:
        return Origins(*(ring.take(rows) for ring in self._origins))

    def newest_origins(self, count: int) -> Origins:
        return Origins(*(ring.newest(count) for ring in self._origins))

    def samples(self, rows: Array) -> Samples:
        starts, counts = self._starts.take(rows), self._counts.take(rows)
        return Samples(
            self._observations.take(rows),
            counts,
            self._values.take(rows),
            self._moves.take_spans(starts, counts),
            self._policy.take_spans(starts, counts),
        )

    def newest(self, count: int) -> Samples:
        moves = self._moves.end - self._first_move(self._counts.end - count)
        return Samples(
            self._observations.newest(count),
            self._counts.newest(count),
            self._values.newest(count),
            self._moves.newest(moves),
            self._policy.newest(moves),
        )

    def _first_move(self, row: int) -> int:
        if row == self._starts.end:
            return self._moves.end
        return int(self._starts.take(np.array([row]))[0])


@kernel
def _copy_spans(ring: Array, starts: Array, counts: Array, out: Array) -> None:
    done = 0
    for row, start in enumerate(starts):
        later = min(row + AHEAD, len(starts) - 1)
        prefetch(ring, starts[later])
        prefetch(ring, starts[later] + counts[later])
        fits = min(counts[row], len(ring) - start)
        source, target = ring[start:], out[done:]
        for index in range(fits):
            target[index] = source[index]
        for index in range(fits, counts[row]):
            target[index] = ring[index - fits]
        done += counts[row]
