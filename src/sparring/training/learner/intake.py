"""Each stream entry is ingested once, or refused and counted with its reason."""

import logging

from sparring.algorithms.trainer import Trainer
from sparring.errors import InputError
from sparring.runs.progress import Progress
from sparring.runtime.bus.experience import Entry
from sparring.runtime.wire import decoded, unpack
from sparring.v1.streams_pb2 import Chunk

REMEMBERED_PRODUCERS, LONGEST_PRODUCER = 4096, 100

log = logging.getLogger(__name__)


def take_in(
    entry: Entry, run_id: str, trainer: Trainer, progress: Progress, current: int
) -> Chunk | None:
    """The chunk, unless it was refused.

    `current` is the oldest version that counts as the trainer's present weights.
    """
    progress.cursor = entry.id
    try:
        chunk = _new_chunk(entry, run_id, progress.sequences)
        progress.samples += trainer.ingest(unpack(chunk.arrays), current=chunk.version >= current)
        progress.chunks += 1
        return chunk
    except InputError as error:
        reason = str(error)
        progress.refused[reason] = progress.refused.get(reason, 0) + 1
        extra = {"entry": entry.id, "reason": reason}
        log.warning("refused stream entry %s: %s", entry.id, reason, extra=extra)
        return None
    finally:
        if entry.position is not None:
            progress.position = entry.position


def samples_missed(entry: Entry, progress: Progress) -> int:
    """Those between the cursor and the next entry that the stream still has."""
    chunk = decoded(Chunk, entry.data)
    if not chunk or entry.position is None:
        return 0
    return max(entry.position - chunk.samples - progress.position, 0)


def _new_chunk(entry: Entry, run_id: str, sequences: dict[str, int]) -> Chunk:
    chunk = decoded(Chunk, entry.data)
    if not chunk or not 0 < len(chunk.producer) <= LONGEST_PRODUCER:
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
