"""A reservoir: an even sample of all that was ever added, on the device that trains from it."""

import numpy as np
import torch
from pydantic import BaseModel

from sparring.algorithms.deepcfr.samples import no_samples
from sparring.errors import InputError
from sparring.games.hidden import HiddenEncoding
from sparring.games.repeats import distinct
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.samples import samples_in
from sparring.networks.transfers import sent

MOST_SEGMENTS = 64


class ReservoirNotes(BaseModel):
    seen: int
    sweep: int
    laps: list[int]


class Reservoir:
    """It is saved as segments, each holding the slots that changed. Since any old slot may
    survive, each also holds as many again from a sweep round the memory: once the sweep has come
    full circle, older segments are not needed."""

    def __init__(
        self, name: str, encoding: HiddenEncoding, capacity: int, device: torch.device
    ) -> None:
        self._name = name
        self._device = device
        columns = DeviceSamples.of(no_samples(encoding), device)
        try:
            self._slots = DeviceSamples(*(c.new_empty((capacity, *c.shape[1:])) for c in columns))
        except torch.OutOfMemoryError:
            raise InputError(f"{device} has no room for training.memory = {capacity}") from None
        self._changed = np.zeros(capacity, np.bool_)
        self._seen = self._sweep = 0
        self._laps: list[int] = []  # how many slots each segment still needed has swept

    def __len__(self) -> int:
        return min(self._seen, len(self._changed))

    def samples(self) -> DeviceSamples:
        return self._slots.part(slice(len(self)))

    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.samples()) + self._changed[: len(self)].nbytes

    def add(self, samples: DeviceSamples, rng: np.random.Generator) -> None:
        """Vitter's Algorithm R. The host only chooses the slots."""
        count, capacity = len(samples.weights), len(self._changed)
        room = min(capacity - len(self), count)
        fresh = slice(len(self), len(self) + room)
        for column, new in zip(self._slots, samples, strict=True):
            column[fresh] = new[:room]
        self._changed[fresh] = True
        # Where two draw one slot, the later stays, as it would in a loop. A device may write them
        # in any order, so only that one is written.
        rows = np.arange(count - 1, room - 1, -1)
        slots = (rng.random(len(rows)) * (self._seen + rows + 1)).astype(np.int64)
        kept = np.flatnonzero(slots < capacity)
        kept = kept[distinct(slots[kept])[0]]
        self._write(slots[kept], samples.take(sent(rows[kept], self._device)))
        self._changed[slots[kept]] = True
        self._seen += count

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
        saved = self._slots.take(sent(slots, self._device)).on_host()
        segment = {f"{self._name}.slots": slots, **saved.named(self._name)}
        return segment, len(self._laps)

    def notes(self) -> ReservoirNotes:
        return ReservoirNotes(seen=self._seen, sweep=self._sweep, laps=list(self._laps))

    def restore_notes(self, notes: ReservoirNotes) -> None:
        self._seen, self._sweep, self._laps = notes.seen, notes.sweep, list(notes.laps)

    def restore_segment(self, segment: Arrays) -> None:
        saved = DeviceSamples.of(samples_in(segment, self._name), self._device)
        self._write(segment[f"{self._name}.slots"], saved)

    def _write(self, slots: Array, samples: DeviceSamples) -> None:
        places = sent(slots.astype(np.int64), self._device)
        for column, new in zip(self._slots, samples, strict=True):
            column.index_copy_(0, places, new)
