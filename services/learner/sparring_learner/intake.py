"""Each stream entry is ingested once, or refused and counted with its reason."""

import logging

from google.protobuf.message import DecodeError

from sparring.algorithm import Trainer
from sparring.bus.experience import Entry
from sparring.errors import InputError
from sparring.runs.progress import Progress
from sparring.v1.streams_pb2 import Chunk
from sparring.wire import unpack

REMEMBERED_PRODUCERS = 4096

log = logging.getLogger(__name__)


def take_in(entry: Entry, run_id: str, trainer: Trainer, progress: Progress, current: int) -> None:
    """`current` is the oldest version that counts as the trainer's present weights."""
    try:
        chunk = _new_chunk(entry, run_id, progress.sequences)
        progress.samples += trainer.ingest(unpack(chunk.arrays), current=chunk.version >= current)
        progress.chunks += 1
    except InputError as error:
        reason = str(error)
        progress.refused[reason] = progress.refused.get(reason, 0) + 1
        log.warning("refused stream entry %s: %s", entry.id, reason)
    progress.cursor = entry.id
    if entry.position is not None:
        progress.position = entry.position


def _new_chunk(entry: Entry, run_id: str, sequences: dict[str, int]) -> Chunk:
    try:
        chunk = Chunk.FromString(entry.data)
    except DecodeError:
        chunk = Chunk()
    if not chunk.producer:
        raise InputError("not a chunk")
    if chunk.run_id != run_id:
        raise InputError("from another run")
    if chunk.sequence <= sequences.get(chunk.producer, 0):
        raise InputError("a repeat")
    sequences.pop(chunk.producer, None)
    sequences[chunk.producer] = chunk.sequence
    if len(sequences) > REMEMBERED_PRODUCERS:
        del sequences[next(iter(sequences))]
    return chunk
