"""A reservoir: an even sample of all that was ever added, in arrays of a fixed size."""

import numpy as np
from pydantic import BaseModel

from sparring.algorithms.deepcfr.samples import no_samples
from sparring.games.hidden import HiddenEncoding
from sparring.kernels.arrays import Arrays
from sparring.networks.perceptron.samples import WeightedSamples, samples_in

MOST_SEGMENTS = 64


class ReservoirNotes(BaseModel):
    seen: int
    sweep: int
    laps: list[int]


class Reservoir:
    """It is saved as segments, each holding the slots that changed. Since any old slot may
    survive, each also holds as many again from a sweep round the memory: once the sweep has come
    full circle, older segments are not needed."""

    def __init__(self, name: str, encoding: HiddenEncoding, capacity: int) -> None:
        self._name = name
        self._slots = no_samples(encoding, capacity)
        self._changed = np.zeros(capacity, np.bool_)
        self._seen = self._sweep = 0
        self._laps: list[int] = []  # how many slots each segment still needed has swept

    def __len__(self) -> int:
        return min(self._seen, len(self._changed))

    def samples(self) -> WeightedSamples:
        return WeightedSamples(*(array[: len(self)] for array in self._slots))

    def nbytes(self) -> int:
        return sum(array[: len(self)].nbytes for array in (*self._slots, self._changed))

    def add(self, samples: WeightedSamples, rng: np.random.Generator) -> None:
        """Vitter's Algorithm R. Where two draw one slot, the later stays, as it would in a loop."""
        places = self._seen + np.arange(len(samples.weights))
        slots = np.where(places < len(self._changed), places, rng.integers(places + 1))
        rows = np.flatnonzero(slots < len(self._changed))
        for array, new in zip(self._slots, samples.take(rows), strict=True):
            array[slots[rows]] = new
        self._changed[slots[rows]] = True
        self._seen += len(places)

    def unsaved(self) -> tuple[Arrays, int]:
        """A new segment, and how many of the newest it takes to rebuild the memory."""
        size, swept = len(self), 0
        if self._seen > size:  # until it is full, nothing is overwritten
            swept = min(max(int(self._changed.sum()), size // MOST_SEGMENTS + 1), size)
            self._changed[(self._sweep + np.arange(swept)) % size] = True
            self._sweep = (self._sweep + swept) % size
        self._laps.append(swept)
        while len(self._laps) > 1 and sum(self._laps[1:]) >= size:
            del self._laps[0]
        slots = np.flatnonzero(self._changed).astype(np.int32)
        self._changed[slots] = False
        segment = {f"{self._name}.slots": slots, **self._slots.take(slots).named(self._name)}
        return segment, len(self._laps)

    def notes(self) -> ReservoirNotes:
        return ReservoirNotes(seen=self._seen, sweep=self._sweep, laps=list(self._laps))

    def restore_notes(self, notes: ReservoirNotes) -> None:
        self._seen, self._sweep, self._laps = notes.seen, notes.sweep, list(notes.laps)

    def restore_segment(self, segment: Arrays) -> None:
        for array, saved in zip(self._slots, samples_in(segment, self._name), strict=True):
            array[segment[f"{self._name}.slots"]] = saved
